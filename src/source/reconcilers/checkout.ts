// The files that a git URL and a revision stand for.
import { GateplanError } from '../../base/problem.js';
import { COMMIT_ID, fetchTree } from '../git/fetch.js';
import { runGit } from '../git/program.js';
import { isSameRepository, ownBranchesOf, remotesOf } from '../git/remotes.js';
import { openTree } from '../open.js';
import type { Reading } from '../reading.js';
import type { SourceTree } from '../tree.js';
import { cannotRender } from './scope.js';

const RANGE = /[*^~<>| ]|^=/;
const VERSION = /^v?\d+(\.|$)|\d\.\d/;

const shortName = (revision: string): string => revision.replace(/^refs\/(heads|tags)\//, '');

/** Whether a merge of the planned commit is known to reach it. */
export function isOwnBranch({ tree, deployBranch }: Reading, revision: string): boolean {
  return ['HEAD', 'main', 'master', deployBranch, ...ownBranchesOf(tree.root)].includes(shortName(revision));
}

/** It is the plan's own tree if the URL is one of the remotes, unless the revision is pinned, or is another project. */
export async function treeAt(reading: Reading, url: string, revision: string): Promise<SourceTree> {
  const { tree } = reading;
  const { remote } = (await remotesOf(tree.root)).find((one) => isSameRepository(one.url, url)) ?? {};
  if (!remote) return fetchTree(reading, url, revision);

  if (isOwnBranch(reading, revision)) return tree;
  const name = shortName(revision);
  if (RANGE.test(name)) throw cannotRender(`The application follows the range ${name}, and gateplan picks no version.`);
  const local = (ref: string): Promise<SourceTree | undefined> =>
    openTree({ repo: tree.root, ref }).then(
      (other) => ({ ...other, placeOf: (path: string) => `${name}:${path}` }),
      (error) => (error instanceof GateplanError ? undefined : Promise.reject(error)),
    );
  const pinned = await local(COMMIT_ID.test(name) ? name : `refs/tags/${name}`);
  if (pinned || COMMIT_ID.test(name) || revision.startsWith('refs/tags/'))
    return pinned ?? fetchTree(reading, url, revision);

  const branch = (await local(`refs/remotes/${remote}/${name}`)) ?? (await local(`refs/heads/${name}`));
  // A clone in CI has no tags.
  if (!branch && name === revision && VERSION.test(name)) return fetchTree(reading, url, revision);
  return branch && (await isAnotherProject(branch, tree)) ? branch : tree;
}

/** A tenant's branch, or one of rendered output: no merge of this commit will ever reach it. */
async function isAnotherProject(branch: SourceTree, tree: SourceTree): Promise<boolean> {
  const [theirs, ours] = await Promise.all([foldersOf(branch), foldersOf(tree)]);
  if (theirs.length > 0 && !theirs.some((name) => ours.includes(name))) return true;
  const shared = await runGit(tree.root, ['merge-base', branch.commit ?? '', tree.commit ?? 'HEAD']);
  return shared?.status === 1;
}

async function foldersOf(tree: SourceTree): Promise<string[]> {
  const top = await tree.find('.');
  const children = top?.type === 'folder' ? [...(await top.children())] : [];
  return children.flatMap(([name, { type }]) => (type === 'folder' && !name.startsWith('.') ? name : []));
}
