import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** The contents of a folder, by relative paths with `/`. */
export type Files = ReadonlyMap<string, Buffer>;

export function readFolder(dir: string): Files {
  const names = readdirSync(dir, { recursive: true, encoding: 'utf8' });
  return new Map(
    names
      .filter((name) => statSync(join(dir, name)).isFile())
      .map((name) => [name.replaceAll('\\', '/'), readFileSync(join(dir, name))]),
  );
}

/** Of their names and contents. Plans and receipts store it, so it must never change. */
export function hashOfFiles(files: Files): string {
  const hash = createHash('sha256');
  for (const [name, content] of [...files].sort(([left], [right]) => (left < right ? -1 : 1)))
    hash.update(`${name} ${content.length}\n`).update(content);
  return `sha256:${hash.digest('hex')}`;
}
