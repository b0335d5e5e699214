import { posix } from 'node:path';

/** Something that a target could have as its source. */
export interface Candidate {
  type: 'manifests' | 'kustomization' | 'chart' | 'flux' | 'argocd' | 'helmfile' | 'Tanka' | 'cdk8s';
  path: string;
  /** It is one of several alternatives, each for a cluster of its own. */
  environment?: string;
  namespace?: string;
  /** For Flux: the branch that it follows. */
  branch?: string;
}

const USUAL_NAME = /^(.+[-_.])?(dev|development|test|qa|uat|sandbox|stage|staging|preprod|prod|production)([-_.].+)?$/;
const USUAL_PARENT = /^(overlays|envs?|environments|clusters)$/;

export function environmentOf(path: string): string | undefined {
  const names = path.replace(/\.ya?ml$/, '').split('/');
  const at = names.findLastIndex((name) => USUAL_PARENT.test(name));
  return (at >= 0 && names[at + 1]) || (USUAL_NAME.test(posix.basename(names.join('/'))) ? names.at(-1) : undefined);
}
