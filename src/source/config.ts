import { posix } from 'node:path';
import type { Code } from '../base/codes.js';
import type { Config, Source } from '../base/config.generated.js';
import { GateplanError, type Problem } from '../base/problem.js';
import { isJsonObject } from '../kube/json.js';
import { missing } from './list-files.js';
import { resolvePath, type SourceTree, unreadable } from './tree.js';
import { decodeText } from './yaml/decode.js';
import { readSingleDocument, type YamlDocument } from './yaml/documents.js';

export type { Config, Source, Target } from '../base/config.generated.js';

const VERSION = 1;
const CODE: Code = 'invalid-config';

/** Throws all the file's faults at once. Source paths come back relative to the repository's root. */
export async function readConfig(tree: SourceTree, path: string): Promise<Config> {
  const { value, duplicates, originOf } = await readDocument(tree, path);
  if (isJsonObject(value) && typeof value.version === 'number' && value.version > VERSION) {
    throw new GateplanError({
      code: 'config-too-new',
      message: `The config has version ${value.version}, and this gateplan reads only version ${VERSION}.`,
      next: 'Upgrade gateplan.',
      origin: originOf(['version']),
    });
  }

  const { faultsIn } = await import('./config-faults.js');
  const folder = posix.dirname(path);
  const faults = faultsIn(value, folder);
  const problems: Problem[] = [
    ...faults.map(
      ({ path, message, next }): Problem => ({
        code: CODE,
        message,
        ...(next && { next }),
        origin: originOf(path),
      }),
    ),
    ...duplicates.map(({ path, origin }) => ({
      code: CODE,
      message: `The key "${path.at(-1)}" appears twice.`,
      next: 'Remove one, or start a new item with "- ".',
      origin,
    })),
  ];
  if (problems.length > 0)
    throw new GateplanError(problems.sort((a, b) => (a.origin?.line ?? 0) - (b.origin?.line ?? 0)));

  const config = value as unknown as Config;
  for (const [index, target] of config.targets.entries()) {
    target.sources = target.sources.map((source) => resolved(source, folder));
    // Whether an entry matches an object shows only once the sources are read.
    target.annotate &&= target.annotate.map((entry, at) => ({
      ...entry,
      origin: originOf(['targets', index, 'annotate', at]),
    }));
  }
  return config;
}

async function readDocument(tree: SourceTree, file: string): Promise<YamlDocument> {
  const found = await tree.find(file);
  if (!found) throw missing(tree, file, 'config-missing');
  if (found.type !== 'file') throw unreadable(file, 'it is a folder', 'Name the config file itself.');
  const document = readSingleDocument(decodeText(await found.read(), file), file);
  if (document) return document;
  const next = 'List the targets under a "targets" key.';
  throw new GateplanError({ code: CODE, message: 'The config is empty.', next, origin: { file } });
}

function resolved({ path, helm, flux, argocd }: Source, folder: string): Source {
  if (flux) return { flux: resolvePath(folder, flux) };
  if (argocd) return { argocd: resolvePath(folder, argocd) };
  if (!helm) return { path: resolvePath(folder, path ?? '.') };
  const chart = helm.version ? helm.chart : resolvePath(folder, helm.chart);
  return { helm: { ...helm, chart, values: helm.values?.map((file) => resolvePath(folder, file)) } };
}
