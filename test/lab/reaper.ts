import { spawn } from 'node:child_process';
import { once } from 'node:events';

export interface Reaper {
  /** Adds the process group that this process leads. */
  adopt(pid: number): void;
  reap(): Promise<void>;
}

// `cat` returns when the pipe closes, which the kernel does for us however we die.
const SCRIPT = `
for group in $(cat); do kill -s KILL -- "-$group"; done
for attempt in 1 2 3; do rm -rf "$1" && break; sleep 1; done`;

/** A shell, outside our process group, that ends the adopted groups and removes `dir` when told to or when we die. */
export function startReaper(dir: string): Reaper {
  const shell = spawn('/bin/sh', ['-c', SCRIPT, 'lab-reaper', dir], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const ended = once(shell, 'exit');
  return {
    adopt: (pid) => void shell.stdin.write(`${pid}\n`),
    async reap() {
      shell.stdin.end();
      await ended;
    },
  };
}
