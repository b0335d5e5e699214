// Finds the tools that gateplan does not run, and whose output it can plan.
import { posix } from 'node:path';
import { distinct } from '../../base/grouping.js';
import { valueAt } from '../../kube/path.js';
import { valuesIn } from '../yaml/documents.js';
import { type Candidate, environmentOf } from './candidate.js';
import type { SurveyedFile } from './files.js';

export function generatorCandidates(files: SurveyedFile[]): Candidate[] {
  const helmfiles = files.flatMap(({ name, folder, path }) =>
    /^helmfile(\.d)?$/.test(posix.basename(folder)) && !/^helmfile\./.test(name)
      ? folder
      : /^helmfile\.ya?ml/.test(name)
        ? path
        : [],
  );
  const environments = files.filter(({ name, text }) => name === 'spec.json' && text.includes('tanka.dev/'));
  return [
    ...distinct(helmfiles).map(
      (path): Candidate => ({ type: 'helmfile', path, environment: environmentOf(posix.dirname(path)) }),
    ),
    ...environments.map(
      ({ folder, path, text }): Candidate => ({
        type: 'Tanka',
        path: folder,
        environment: posix.basename(folder),
        namespace: valueAt(valuesIn(text, path)[0], ['spec', 'namespace'])?.toString(),
      }),
    ),
    ...files.flatMap(({ name, folder }): Candidate[] =>
      name === 'cdk8s.yaml' ? [{ type: 'cdk8s', path: folder }] : [],
    ),
  ];
}
