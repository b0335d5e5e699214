// What a kustomization names by its address. gateplan fetches it, so that kustomize itself reaches nothing.
import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { GateplanError } from '../../base/problem.js';
import { shortHash } from '../../kube/marks.js';
import { pin, withoutLogin } from '../downloads.js';
import { COMMIT_ID, fetchTree } from '../git/fetch.js';
import { withGraft } from '../graft.js';
import { LIMITS } from '../limits.js';
import type { Reading } from '../reading.js';
import { checkFileSize, type SourceTree, type TreeNode } from '../tree.js';

export const REMOTE = /^([a-z][a-z\d+.-]*:\/\/|git::|gh:|[\w.-]+@[\w.-]+[:/]|github\.com[:/])/i;
const SINGLE_FILE = /^https?:\/\/[^?]*\.(ya?ml|json)$/i;
const NAMES_A_VERSION = /\/([\w-]*\d+\.\d+[^/]*|[\da-f]{40})\//;
/** The repository ends at `//`, at `.git`, after `_git/NAME`, or else after two names. */
const REPOSITORY =
  /^((?:[\w+]+:\/\/[^/]+\/|[^/:]+:)(?:.*?(?=\/\/)|.*?\.git(?=\/|$)|.*?_git\/[^/]+|[^/]+\/[^/]+))\/*(.*)$/;

/** Returns the tree with what was fetched in it, and the path to that. */
export async function withRemoteBase(reading: Reading, entry: string): Promise<{ tree: SourceTree; path: string }> {
  const { node, place, within } = await (SINGLE_FILE.test(entry) ? fetchFile : fetchRepository)(reading, entry);
  const at = `.fetched/${shortHash(place)}`;
  return { tree: await withGraft(reading.tree, at, node, place), path: posix.join(at, within) };
}

interface Fetched {
  node: TreeNode;
  place: string;
  within: string;
}

async function fetchRepository(reading: Reading, entry: string): Promise<Fetched> {
  const [address = '', query] = entry
    .replace(/^git::/i, '')
    .replace(/^(gh:|github\.com[:/])/i, 'https://github.com/')
    .split('?');
  const [, url, within = ''] = REPOSITORY.exec(address) ?? [];
  const parameters = new URLSearchParams(query);
  const ref = parameters.get('ref') ?? parameters.get('version') ?? 'HEAD';
  if (!url || (ref === 'HEAD' && !reading.mayFloat)) throw unpinned(entry);
  const isExact = reading.mayFloat || COMMIT_ID.test(ref) || ref.startsWith('refs/tags/');
  const tree = await fetchTree(reading, url, isExact ? ref : `refs/tags/${ref}`).catch((error) => {
    throw !isExact && /couldn't find remote ref/.test(error.message) ? unpinned(entry) : error;
  });
  return { node: (await tree.find('.')) as TreeNode, place: posix.join(tree.placeOf?.('.') ?? url), within };
}

async function fetchFile({ downloads, pins, mayFloat }: Reading, url: string): Promise<Fetched> {
  const place = withoutLogin(url);
  if (!mayFloat && !NAMES_A_VERSION.test(url.replace(/^\w+:\/\/[^/]*/, ''))) throw unpinned(url);
  const content = await downloads.once(url, '', async () => {
    const response = await fetch(place, { signal: AbortSignal.timeout(LIMITS.renderSeconds * 1000) }).catch(
      (error: Error) => error,
    );
    if (response instanceof Response && response.ok) return Buffer.from(await response.arrayBuffer());
    const cause =
      response instanceof Response ? `it answered ${response.status}` : String(response.cause ?? response.message);
    throw new GateplanError({
      code: 'fetch-failed',
      message: `Cannot fetch ${place}: ${cause}.`,
      next: 'Check the address.',
    });
  });
  checkFileSize(place, content.length);
  pin(pins, place, `sha256:${createHash('sha256').update(content).digest('hex')}`);
  return { node: { type: 'file', read: async () => content }, place, within: '' };
}

export function unpinned(entry: string): GateplanError {
  return new GateplanError({
    code: 'invalid-kustomization',
    message: `The kustomization fetches ${withoutLogin(entry)}, which is not in this commit, and is not a base at a tag or a commit.`,
    next: 'End a base in ?ref= and a tag or a whole commit id. Or copy it into the repository, as "kustomize localize" does.',
  });
}
