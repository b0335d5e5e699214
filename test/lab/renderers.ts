import { delimiter, join } from 'node:path';
import { condaPrefix } from './conda.js';

/** A PATH that starts with kustomize, sops, age and that major version of Helm. They are installed on first use. */
export async function rendererPath({ helm = 4 }: { helm?: 3 | 4 } = {}): Promise<string> {
  const prefixes = [
    await condaPrefix(`helm-${helm}`, [`kubernetes-helm=${helm}`]),
    await condaPrefix('kustomize-5-sops-3', ['kustomize=5', 'go-sops=3', 'age']),
  ];
  return [...prefixes.map((prefix) => join(prefix, 'bin')), process.env.PATH].join(delimiter);
}
