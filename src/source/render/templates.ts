// What a chart's templates ask for, by their text.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

const REVISION = /[$\w.]*\.Release\.Revision\b/g;

export interface Traits {
  readsTheClock: boolean;
  readsItsRelease: boolean;
  looksUp: boolean;
}

/** Values count too, since a chart may render them with `tpl`. */
export function traitsOf(dir: string): Traits {
  const texts = filesIn(dir, /\.(ya?ml|tpl|tgz)$/).map((file) =>
    String(file.endsWith('.tgz') ? unpacked(file) : readFileSync(file)),
  );
  const has = (pattern: RegExp): boolean => texts.some((text) => pattern.test(text));
  return {
    readsTheClock: has(/\{\{[^}]*[\s({-]now[\s)|}]|\{\{now\b/),
    readsItsRelease: has(/\.Release\.(IsInstall|IsUpgrade|Revision)\b/),
    looksUp: has(/\{\{[^}]*\blookup\s/),
  };
}

/** `helm template` has no flag for it. */
export function setRevision(dir: string, revision: number): void {
  for (const file of filesIn(dir, /\.(ya?ml|tpl)$/)) {
    const text = readFileSync(file, 'utf8');
    const set = text.replace(/\{\{.*?}}/gs, (action) => action.replace(REVISION, `(int ${revision})`));
    if (set !== text) writeFileSync(file, set);
  }
}

function filesIn(dir: string, pattern: RegExp): string[] {
  const entries = readdirSync(dir, { recursive: true, withFileTypes: true });
  return entries.flatMap((entry) =>
    entry.isFile() && pattern.test(entry.name) ? join(entry.parentPath, entry.name) : [],
  );
}

function unpacked(file: string): Buffer | '' {
  try {
    return gunzipSync(readFileSync(file));
  } catch {
    // Helm says what is wrong with it.
    return '';
  }
}
