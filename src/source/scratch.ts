import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export interface Scratch {
  dir: string;
  remove(): void;
}

const inUse = new Set<Scratch>();

function removeAll(): void {
  for (const scratch of inUse) scratch.remove();
}

/** A folder that only this user can read. It may hold secrets, so it also goes if the process exits early. */
export function makeScratch(): Scratch {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'gateplan-')));
  const scratch = {
    dir,
    remove(): void {
      rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
      inUse.delete(scratch);
      if (inUse.size === 0) process.off('exit', removeAll);
    },
  };
  if (inUse.size === 0) process.on('exit', removeAll);
  inUse.add(scratch);
  return scratch;
}
