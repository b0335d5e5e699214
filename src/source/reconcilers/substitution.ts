// A Kustomization's `postBuild`. gateplan gathers the variables, and flux itself puts them in.
import { distinct } from '../../base/grouping.js';
import type { Problem } from '../../base/problem.js';
import { listOf } from '../../base/wording.js';
import { Flux, type Kustomization } from '../../kube/flux.js';
import { jsonEqual, stringifyJson } from '../../kube/json.js';
import { itemsOf } from '../../kube/kinds.js';
import { refOf } from '../../kube/object.js';
import { runConfined } from '../render/confined.js';
import { decoyOf, type WithDecoy } from '../render/decoys.js';
import { type Amendments, ORIGIN } from '../render/kustomize.js';
import { requireProgram } from '../render/programs.js';
import type { Sandbox } from '../render/sandbox.js';
import { absent, type ReconcilerScope, settingsOf } from './scope.js';

type Variables = Record<string, string>;

/** A variable with no default. */
const VARIABLE = /(?<!\$)(?:\$\$)*\$\{([A-Za-z_]\w*)(?![\w:=-])[^}]*}/g;
const DISABLED = /^ {4}kustomize\.toolkit\.fluxcd\.io\/substitute: disabled$/m;
/** A second build would take the first one's notes of origin for its own. */
const HIDDEN_ORIGIN = 'origins.gateplan/hidden';

/** `warnings` is filled in during the build. */
export async function substitutionFor(
  scope: ReconcilerScope,
  kustomization: WithDecoy<Kustomization>,
): Promise<Omit<Amendments, 'kustomization'> & { warnings: Problem[] }> {
  const { plain: object } = kustomization;
  const { isComplete, ...variables } = await variablesOf(scope, kustomization);
  const warnings: Problem[] = [];
  const isAlways = object.spec?.postBuild?.substituteStrategy === 'Always';
  if (isComplete && Object.keys(variables.plain).length === 0 && !isAlways) return { warnings };

  const postBuild: Amendments['postBuild'] = async (sandbox, text, variant) => {
    if (!text.includes('$')) return text;
    const documents = text.split(/^---$/m).filter((document) => !DISABLED.test(document));
    const used = distinct([...documents.join().matchAll(VARIABLE)].map(([, name = '']) => name));
    const unset = used.filter((name) => !Object.hasOwn(variables.plain, name));
    if (unset.length > 0 && warnings.length === 0)
      warnings.push({ ...describeUnset(unset, isComplete), object: refOf(object) });
    const standIns = unset.map((name) => [name, isComplete ? '' : `\${${name}}`]);
    return substituted(sandbox, object, text, { GATEPLAN: '', ...Object.fromEntries(standIns), ...variables[variant] });
  };
  return { postBuild, postBuildHasSecrets: !jsonEqual(variables.plain, variables.decoy), warnings };
}

function describeUnset(names: string[], isComplete: boolean): Problem {
  const list = listOf(names.map((name) => `\${${name}}`));
  return isComplete
    ? {
        code: 'unset-variable',
        message: `Nothing sets ${list}. That is shown as empty, and from kustomize-controller 1.9 it is an error.`,
        next: 'Set it, give it a default, or write $$ for a dollar sign that is meant.',
      }
    : { code: 'cluster-variable', message: `Only the cluster has ${list}, so that is shown as it is written.` };
}

/** Without a cluster, a Secret that only it has is not known. */
async function variablesOf(
  scope: ReconcilerScope,
  { plain, decoy }: WithDecoy<Kustomization>,
): Promise<WithDecoy<Variables> & { isComplete: boolean }> {
  const variables = { plain: {} as Variables, decoy: {} as Variables, isComplete: true };
  for (const { kind = '', name = '', optional } of itemsOf(plain.spec?.postBuild?.substituteFrom)) {
    const ref = { apiVersion: 'v1', kind, namespace: plain.metadata.namespace, name };
    const found = await scope.find(ref);
    if (!found && scope.around.cluster && !optional) throw absent(ref, scope.around);
    variables.isComplete &&= found !== undefined || scope.around.cluster !== undefined;
    for (const [key, { text, isSecret }] of found ? settingsOf(found) : []) {
      if (isSecret) scope.reading.secrets.add(text);
      variables.plain[key] = text;
      variables.decoy[key] = isSecret ? String(decoyOf(text)) : text;
    }
  }
  Object.assign(variables.plain, plain.spec?.postBuild?.substitute);
  Object.assign(variables.decoy, decoy.spec?.postBuild?.substitute);
  return variables;
}

/** flux is given kustomize's output, and not the kustomization, since it would read any file of this machine that one names. */
async function substituted(
  sandbox: Sandbox,
  { metadata }: Kustomization,
  text: string,
  substitute: Variables,
): Promise<string> {
  const { reading } = sandbox;
  const { name, namespace } = metadata;
  const file = `${Flux.Kustomization.kind}/${name}`;
  const spec = {
    interval: '1h',
    prune: false,
    sourceRef: { kind: Flux.GitRepository.kind, name },
    postBuild: { substitute },
  };
  sandbox.write('.flux/settings.yaml', stringifyJson({ ...Flux.Kustomization, metadata: { name, namespace }, spec }));
  sandbox.write('.flux/built/kustomization.yaml', 'resources: [all.yaml]');
  sandbox.write('.flux/built/all.yaml', text.replaceAll(`${ORIGIN}:`, `${HIDDEN_ORIGIN}:`));
  const flags = [
    '--dry-run',
    `--namespace=${namespace}`,
    '--path=.flux/built',
    '--kustomization-file=.flux/settings.yaml',
  ];
  const program = requireProgram('flux', reading.env, file);
  const output = await runConfined(sandbox.onDisk(), program, ['build', 'kustomization', ...flags, '--', name], {
    program: 'flux',
    file,
    values: () => Object.values(substitute),
    next: 'For its whole message, run "flux build kustomization".',
  });
  return output.replaceAll(`${HIDDEN_ORIGIN}:`, `${ORIGIN}:`);
}
