// What a repository names and does not hold: charts, remote bases and other repositories.
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { ExitCode, GateplanError, type Problem } from '../base/problem.js';
import { makeScratch, type Scratch } from './scratch.js';

/** One command fetches each thing once, and says so before it first reaches a host. */
export class Downloads {
  private scratch?: Scratch;
  private readonly results = new Map<string, Promise<unknown>>();
  private readonly hosts = new Set<string>();

  constructor(private readonly announce: (notice: Problem) => void = () => {}) {}

  /** `download` gets an empty folder, which lasts until `close`. */
  once<T>(address: string, version: string, download: (dir: string) => Promise<T>): Promise<T> {
    const key = `${address} ${version}`;
    if (!this.results.has(key)) {
      const host = hostOf(address);
      const message = `Reaching ${host}, which the repository names, for ${withoutLogin(address)}.`;
      if (!this.hosts.has(host)) this.announce({ code: 'fetching', message });
      this.hosts.add(host);
      this.scratch ??= makeScratch();
      this.results.set(key, download(mkdtempSync(join(this.scratch.dir, 'download-'))));
    }
    return this.results.get(key) as Promise<T>;
  }

  close(): void {
    this.scratch?.remove();
  }
}

export function withoutLogin(address: string): string {
  return address.replace(/\/\/[^/]*@/, '//');
}

function hostOf(address: string): string {
  return /^(?:[\w+]+:\/\/)?(?:[^/]*@)?([^/]*?)(?::(?!\d)|\/|$)/.exec(address)?.[1] ?? address;
}

/** Records what was fetched. A saved plan is read with its pins in place, and must get the same again. */
export function pin(pins: Map<string, string>, name: string, fetched: string): void {
  if ((pins.get(name) ?? fetched) === fetched) return void pins.set(name, fetched);
  const message = `${name} is no longer what was planned: it was ${pins.get(name)}, and is ${fetched}.`;
  throw new GateplanError(
    { code: 'pin-changed', message, next: 'Plan again, and review the new plan.' },
    ExitCode.stale,
  );
}

/** As a plan has them. */
export function pinsOf(pins: Map<string, string>): Record<string, string> | undefined {
  return pins.size > 0 ? Object.fromEntries([...pins].sort()) : undefined;
}
