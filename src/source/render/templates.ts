// What a chart's templates ask for, by their text.
import { gunzipSync } from 'node:zlib';
import type { Files } from '../files.js';
import type { Sandbox } from './sandbox.js';

const REVISION = /[$\w.]*\.Release\.Revision\b/g;

export interface Traits {
  readsTheClock: boolean;
  readsItsRelease: boolean;
  looksUp: boolean;
}

/** Values count too, since a chart may render them with `tpl`. `known`: those of other files of the same render. */
export function traitsOf(files: Files, known?: Traits): Traits {
  const texts = named(/\.(ya?ml|tpl|tgz)$/, files).map(([path, content]) =>
    String(path.endsWith('.tgz') ? unpacked(content) : content),
  );
  const has = (pattern: RegExp): boolean => texts.some((text) => pattern.test(text));
  return {
    readsTheClock: known?.readsTheClock || has(/\{\{[^}]*[\s({-]now[\s)|}]|\{\{now\b/),
    readsItsRelease: known?.readsItsRelease || has(/\.Release\.(IsInstall|IsUpgrade|Revision)\b/),
    looksUp: known?.looksUp || has(/\{\{[^}]*\blookup\s/),
  };
}

/** `helm template` has no flag for it. */
export function setRevision(sandbox: Sandbox, revision: number): void {
  for (const [path, content] of named(/\.(ya?ml|tpl)$/, sandbox.files)) {
    const text = String(content);
    const set = text.replace(/\{\{.*?}}/gs, (action) => action.replace(REVISION, `(int ${revision})`));
    if (set !== text) sandbox.write(path, set);
  }
}

function named(pattern: RegExp, files: Files): [string, Buffer][] {
  return [...files].filter(([path]) => pattern.test(path));
}

function unpacked(archive: Buffer): Buffer | '' {
  try {
    return gunzipSync(archive);
  } catch {
    // Helm says what is wrong with it.
    return '';
  }
}
