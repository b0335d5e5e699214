// Guesses how a repository is deployed, for `gateplan init`.
import { posix } from 'node:path';
import { listOf } from '../../base/wording.js';
import type { SourceTree } from '../tree.js';
import type { Candidate } from './candidate.js';
import { isWithin, surveyedFiles } from './files.js';
import { generatorCandidates } from './generators.js';
import { plainCandidates } from './plain.js';
import { argoCandidates, fluxCandidates } from './reconcilers.js';

export interface Survey {
  candidates: Candidate[];
  /** A sentence for each thing. */
  leftOut: string[];
}

export async function survey(tree: SourceTree): Promise<Survey> {
  const files = await surveyedFiles(tree);
  const generators = generatorCandidates(files);
  const reconcilers = [...fluxCandidates(files), ...argoCandidates(files)];
  if (reconcilers.length > 0) {
    const others = generators.map(
      ({ type, path }) => `The ${type} at ${path}, since a reconciler deploys this repository.`,
    );
    return { candidates: reconcilers, leftOut: ['Whatever none of their applications leads to.', ...others] };
  }

  // What lies beside such a tool's own file is its input, or its output.
  const homes = generators.map(({ path, type }) => (type === 'helmfile' ? posix.dirname(path) : path));
  const { candidates, templates } = plainCandidates(files);
  const inputs = candidates.filter(({ path }) => homes.some((home) => isWithin(path, home)));
  const unread = templates.filter((path) => !homes.some((home) => isWithin(path, home)));
  return {
    candidates: [...candidates.filter((one) => !inputs.includes(one)), ...generators],
    leftOut: [
      ...(inputs.length > 0
        ? [`${listOf(inputs.map(({ path }) => path))}, as the input or output of another tool.`]
        : []),
      ...(unread.length > 0 ? [`${listOf(unread)}: a template, or a file with a fault.`] : []),
    ],
  };
}
