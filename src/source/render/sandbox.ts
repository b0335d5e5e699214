// A renderer never sees the repository. It gets a copy of what it needs, from the plan's commit, with no link in it.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { GateplanError } from '../../base/problem.js';
import type { Files } from '../files.js';
import { LIMITS } from '../limits.js';
import type { Reading } from '../reading.js';
import { makeScratch, type Scratch } from '../scratch.js';
import { type FolderNode, type FoundNode, unreadable } from '../tree.js';
import type { WithDecoy } from './decoys.js';

export class Sandbox {
  private readonly variants = {
    again: new Map<string, Buffer>(),
    standIn: new Map<string, Buffer>(),
    decoy: new Map<string, Buffer>(),
  };
  private readonly written = { files: 0, bytes: 0 };
  private readonly contents = new Map<string, Buffer>();
  private readonly notOnDisk = new Map<string, Buffer>();
  private scratch?: Scratch;

  constructor(
    /** The reading's tree grows with each fetch. */
    public reading: Reading,
    /** The source that is being rendered. */
    private readonly source: string,
  ) {}

  get files(): Files {
    return this.contents;
  }

  /** The folder for a program to run in. Files stay in memory until then, since often none has to run. */
  onDisk(): string {
    this.scratch ??= makeScratch();
    for (const [path, content] of this.notOnDisk) {
      const place = join(this.scratch.dir, path);
      mkdirSync(dirname(place), { recursive: true });
      writeFileSync(place, content);
    }
    this.notOnDisk.clear();
    return this.scratch.dir;
  }

  remove(): void {
    this.scratch?.remove();
  }

  write(path: string, content: Buffer | string): void {
    this.written.bytes += content.length;
    if (++this.written.files > LIMITS.renderedFiles || this.written.bytes > LIMITS.renderedBytes) {
      throw new GateplanError({
        code: 'source-limit',
        message: `The source takes in more than ${LIMITS.renderedFiles.toLocaleString('en')} files, or ${LIMITS.renderedBytes / 2 ** 20} MiB.`,
        next: 'Move what it does not need out of its folder.',
        origin: { file: this.source },
      });
    }
    this.put(path, typeof content === 'string' ? Buffer.from(content) : content);
  }

  writeAll(files: Files, to = '.'): void {
    for (const [path, content] of files) this.write(posix.join(to, path), content);
  }

  private put(path: string, content: Buffer): void {
    for (const files of [this.contents, this.notOnDisk]) files.set(posix.normalize(path), content);
  }

  /** `again`: what the file would be if its chart were rendered once more. `standIn`: with the first stand-ins. */
  writeVariants(path: string, { plain, ...others }: WithDecoy<Buffer> & { again?: Buffer; standIn?: Buffer }): void {
    this.write(path, plain);
    if (others.again?.equals(plain) === false) this.variants.again.set(path, others.again);
    if (others.standIn && this.variants.again.has(path)) this.variants.standIn.set(path, others.standIn);
    if (!others.decoy.equals(plain) || this.variants.again.has(path)) this.variants.decoy.set(path, others.decoy);
  }

  get hasDecoys(): boolean {
    return this.variants.decoy.size > 0;
  }

  /** Replaces each file that has this variant. Returns false if no file has. */
  swapFor(variant: 'again' | 'standIn' | 'decoy'): boolean {
    for (const [path, content] of this.variants[variant]) this.put(path, content);
    return this.variants[variant].size > 0;
  }

  /** `skips` is asked of each file, by its path in the sandbox. `above`: the folders on the way here, to which no link may lead back. */
  async copyFolder(
    folder: FoundNode & FolderNode,
    to: string,
    skips: (path: string) => boolean,
    above: string[] = [],
  ): Promise<void> {
    if (above.includes(folder.realPath)) throw unreadable(above.at(-1) ?? to, 'its links lead in a circle');
    this.reading.paths.add(folder.realPath);
    const copies = [...(await folder.children())].map(async ([name, node]) => {
      const realPath = posix.join(folder.realPath, name);
      const found = node.type === 'link' ? await this.reading.tree.find(realPath) : { ...node, realPath };
      const path = posix.join(to, name);
      if (found?.type === 'file' && !skips(path)) this.write(path, await found.read());
      if (found?.type === 'folder') await this.copyFolder(found, path, skips, [...above, folder.realPath]);
    });
    // The first fault by name, and not the first to be met, so that each run reports the same.
    for (const result of await Promise.allSettled(copies)) if (result.status === 'rejected') throw result.reason;
  }
}

export async function inSandbox<T>(
  reading: Reading,
  source: string,
  work: (sandbox: Sandbox) => Promise<T>,
): Promise<T> {
  const sandbox = new Sandbox(reading, source);
  try {
    return await work(sandbox);
  } finally {
    sandbox.remove();
  }
}
