// Plays the code blocks of a how-to guide. docs/contributing.md says what each kind of block means.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { expect } from 'vitest';
import { entryOf, type Scenario } from '../lab/create-scenario.js';
import { startProcess } from '../lab/process.js';
import { renderersIn } from '../lab/renderers.js';
import { type Block, blocksOf } from './guides.js';

/** The guides' namespace. Each scenario has its own in that place. */
const SHOP = /\bshop\b/g;

/** A reconciler reads the scenario's repository itself, so a push has nowhere else to go. */
const GIT_CONFIG = `[user]
name = Lab
email = lab@example.com
[remote]
pushDefault = .
[push]
default = current
`;

/** Someone who follows the guides, in a scenario's repository. */
export class Reader {
  private printed = '';

  private constructor(private readonly s: Scenario) {}

  static async start(s: Scenario, options?: { helm: number }): Promise<Reader> {
    const bin = join(s.home, 'bin');
    mkdirSync(bin);
    const command = `#!/bin/sh\nexec '${process.execPath}' '${join(dirname(entryOf(s.lab)), 'gateplan.js')}' "$@"\n`;
    writeFileSync(join(bin, 'gateplan'), command, { mode: 0o755 });
    symlinkSync(s.lab.descriptor.programs.kubectl, join(bin, 'kubectl'));
    writeFileSync(join(s.home, '.gitconfig'), GIT_CONFIG);
    const { env } = await renderersIn(s.home, options);
    Object.assign(s.env, env, { PATH: bin + delimiter + env.PATH });
    s.target.splice(0);
    return new Reader(s);
  }

  /** `sections`: each as `PAGE#Heading`. */
  async follow(...sections: string[]): Promise<void> {
    for (const section of sections) for (const block of blocksOf(section)) await this.play(block);
  }

  /** Replaces text that the file has exactly once. */
  edit(file: string, before: string, after: string): void {
    const parts = `\n${readFileSync(join(this.s.dir, file), 'utf8')}`.split(before);
    expect(parts.length - 1, `${file} should have this once:\n${before}`).toBe(1);
    this.s.write({ [file]: parts.join(after).slice(1) });
  }

  private async play({ language, text }: Block): Promise<void> {
    const own = text.replace(SHOP, this.s.namespace);
    if (language === 'sh') await this.run(own);
    else if (language === 'text') this.expectPrinted(own);
    else if (language === 'diff') this.patch(own);
    else this.s.write({ [/^# (\S+)\n/.exec(own)[1]]: own });
  }

  private async run(script: string): Promise<void> {
    const { s } = this;
    const env = { ...s.env, TMPDIR: s.home, KUBECONFIG: s.kubeconfig, NO_COLOR: '1' };
    const args = ['-e', '-o', 'pipefail', '-c', `exec 2>&1\n${script}`];
    const { code, stdout } = await startProcess('bash', args, { cwd: s.dir, env, input: '' }).finished;
    this.printed = stripVTControlCharacters(stdout);
    expect(code, script + stdout).toBe(Number(/# exits with (\d)\n$/.exec(script)?.[1] ?? 0));
  }

  private expectPrinted(excerpt: string): void {
    const lines = this.printed.split('\n').map((line) => line.trim());
    for (const quoted of excerpt.split('\n').filter((line) => !/^\s*(\.\.\.)?$/.test(line))) {
      const parts = quoted.split('...').map((part) => part.trim().replace(/[^\w ]/g, (mark) => `[\\${mark}]`));
      const pattern = new RegExp(`^${parts.join('.*')}$`);
      const found = lines.findIndex((line) => pattern.test(line));
      expect(found, `The guide quotes:\n${quoted}\nThe commands printed:\n${this.printed}`).toBeGreaterThan(-1);
      lines.splice(0, found + 1);
    }
  }

  private patch(diff: string): void {
    for (const [, file, hunks] of diff.matchAll(/^--- (\S+)\n((?:(?!--- ).*\n)+)/gm)) {
      for (const hunk of hunks.split('@@\n')) {
        const without = (sign: string) =>
          `\n${hunk.replace(new RegExp(`^[${sign}].*\n`, 'gm'), '').replace(/^./gm, '')}`;
        this.edit(file, without('+'), without('-'));
      }
    }
  }
}
