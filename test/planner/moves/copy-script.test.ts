// The copier's script on real folders, under this machine's GNU coreutils and under busybox.
import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { COPY_SCRIPT } from '../../../src/planner/moves/copy-script.js';
import { onPath } from '../../lab/conda.js';

const [busybox] = onPath('busybox');
const IS_ROOT = process.getuid?.() === 0;
const sh = (script: string, cwd: string) => execFileSync('sh', ['-ec', script], { cwd, encoding: 'utf8' });
const CONTENTS = `mkdir -p pg/base 'pg/a b' pg/empty .hidden lost+found; chmod 700 pg
  echo one >pg/base/1; echo two >'pg/a b/x|y'; echo gone >pg/gone; ln pg/base/1 pg/link; ln -s base/1 pg/soft
  mkfifo pg/pipe; chmod 640 pg/base/1; touch -d 2020-01-01 pg/base/1`;
const DESCRIBE = `find . -mindepth 1 -path ./lost+found -prune -o -printf '%p %y %m %U:%G %l\\n' -type f -printf '%p %n %Ts\\n' -exec cat {} + | sort`;

/** `cp`: a script to stand in the place of that program, which it finds as $CP. */
function volumes(tools: 'GNU' | 'busybox', { cp, uid }: { cp?: string; uid?: number } = {}) {
  const dir = fs.mkdtempSync(join(tmpdir(), 'gateplan-copy-'));
  onTestFinished(() => fs.rmSync(dir, { recursive: true }));
  const [from, to, work, bin] = ['from', 'to', 'work', 'bin'].map((name) => join(dir, name));
  sh('chmod 755 .; mkdir -m 777 from to work bin', dir);
  sh(CONTENTS, from);
  if (uid) sh(`chown -R ${uid}:${uid} pg .hidden; chmod 700 lost+found`, from);
  if (tools === 'busybox') execFileSync(busybox, ['--install', '-s', bin]);
  if (cp) fs.writeFileSync(join(bin, 'cp'), `#!/bin/sh\n${cp}`, { mode: 0o755 });
  const env = { PATH: tools === 'busybox' ? bin : `${bin}:/usr/bin:/bin`, CP: onPath('cp')[0], TO: to };
  const run = (phase: string, size = 2 ** 30) => {
    const { status, stdout, stderr } = spawnSync(
      'sh',
      ['-c', COPY_SCRIPT, 'copier', phase, from, to, work, `${size}`],
      { env, uid, gid: uid, encoding: 'utf8' },
    );
    return `${status} ${stderr}${stdout}`;
  };
  return { from, to, run, expectSame: () => expect(sh(DESCRIBE, to)).toBe(sh(DESCRIBE, from)) };
}

describe.skipIf(process.platform !== 'linux').for(busybox ? (['GNU', 'busybox'] as const) : (['GNU'] as const))(
  'with %s',
  (tools) => {
    test('the copy makes up for all that changed after the first pass', () => {
      const { from, to, run, expectSame } = volumes(tools);
      if (IS_ROOT) sh('chown -R 26:27 pg', from);
      expect([run('check'), run('precopy')]).toEqual([expect.stringMatching(/^0 /), expect.stringMatching(/^0 /)]);
      expect(fs.readFileSync(join(to, 'pg/gone'), 'utf8')).toBe('gone\n');
      sh(
        "rm pg/gone pg/soft; rmdir pg/empty; echo now a file >pg/empty; echo TWO >'pg/a b/x|y'; echo new >new; chmod 750 pg/base",
        from,
      );
      expect(run('copy')).toMatch(/^0 [\s\S]*copied and compared \d+ bytes/);
      expectSame();
    });

    test('a first pass that went wrong unnoticed is copied again', () => {
      const { to, run, expectSame } = volumes(tools);
      sh('mkdir pg; echo ONE >pg/gone; touch -d 2099-01-01 pg/gone; echo stray >stray', to);
      expect(run('copy')).toMatch(/^0 /);
      expectSame();
    });

    test('it refuses a volume that is too small, or has something on it', () => {
      const { to, run } = volumes(tools);
      expect(run('check', 1024)).toMatch(/^1 The data takes \d+ bytes, and the new volume has room for 1024/);
      sh('touch theirs', to);
      expect(run('check')).toBe('17 The new volume is not empty.\n');
    });

    test.skipIf(!IS_ROOT)('as the workload’s user it keeps that user’s files, and names one of another’s', () => {
      const { from, run, expectSame } = volumes(tools, { uid: 999 });
      expect(run('copy')).toMatch(/^0 /);
      expectSame();
      sh('touch pg/roots', from);
      expect(run('copy')).toMatch(/^1 Owners cannot be kept.*pg\/roots/);
    });

    test.skipIf(!IS_ROOT)(
      'as that user it takes over the folder of a subPath, and names what it could not keep',
      () => {
        const { from, to, run } = volumes(tools, { uid: 999 });
        sh('chown 0:999 pg; chmod 2770 pg', from);
        expect([run('check'), run('copy')]).toEqual([expect.stringMatching(/^0 /), expect.stringMatching(/^0 /)]);
        expect(fs.readFileSync(join(to, 'pg/base/1'), 'utf8')).toBe('one\n');
        sh('chgrp 5 pg/gone', from);
        expect(run('recheck')).toMatch(/^1 Groups cannot be kept.*pg\/gone/);
        sh('chgrp 999 pg/gone; chmod 0 pg/gone', from);
        expect(run('recheck')).toMatch(/^1 The data cannot be read.*pg\/gone/);
      },
    );

    test('a folder does not keep the setgid bit that it inherits under fsGroup', () => {
      const inheriting = '"$CP" "$@" && find "$TO" -type d -exec chmod g+s {} +';
      const { from, to, run, expectSame } = volumes(tools, { cp: tools === 'GNU' ? inheriting : undefined });
      for (const root of [from, to]) sh('chmod g+s .', root);
      expect(run('copy')).toMatch(/^0 /);
      expectSame();
    });

    test('holes are kept, or named', () => {
      const { from, to, run } = volumes(tools);
      sh('truncate -s 50M pg/sparse', from);
      if (tools === 'busybox') return expect(run('check')).toMatch(/^1 Holes cannot be kept: .\/pg\/sparse/);
      expect(run('copy')).toMatch(/^0 /);
      expect(fs.statSync(join(to, 'pg/sparse'))).toMatchObject({ size: 50 * 2 ** 20, blocks: 0 });
    });
  },
);

describe.skipIf(process.platform !== 'linux')('a copy fails, and says why', () => {
  test.for([
    [
      'one byte is corrupted',
      'printf X | dd of="$TO/pg/gone" conv=notrunc 2>/dev/null; touch -r "$TO/../from/pg/gone" "$TO/pg/gone"',
      /not kept: content: .*pg\/gone/,
    ],
    ['a mode is lost', 'chmod 755 "$TO/pg"', /not kept: owner and mode of .\/pg: \S+ 700/],
    [
      'a hard link is broken',
      '"$CP" -p --remove-destination "$TO/../from/pg/link" "$TO/pg/link"',
      /not kept: owner, mode, links.*pg\/link/,
    ],
    ['the disk fails', 'echo "cp: Input/output error" >&2; exit 1', /Input\/output error[\s\S]*The copy failed/],
  ] as const)('if %s', ([, damage, message]) => {
    const { run } = volumes('GNU', { cp: `"$CP" "$@" || exit; [ "$1" = --version ] && exit; ${damage}` });
    expect(run('copy')).toMatch(new RegExp(`^1 [\\s\\S]*${message.source}`));
  });
});

test.skipIf(!onPath('setfattr')[0])(
  'extended attributes are kept with GNU cp, and stop a copy that has only getfattr',
  () => {
    const gnu = volumes('GNU');
    sh('setfattr -n user.checksum -v abc pg/gone', gnu.from);
    expect(gnu.run('copy')).toMatch(/^0 /);
    expect(sh('getfattr --only-values -n user.checksum pg/gone', gnu.to)).toBe('abc');

    const other = volumes('GNU', { cp: 'exit 1' });
    sh('setfattr -n user.checksum -v abc pg/gone', other.from);
    expect(other.run('check')).toMatch(/^1 Extended attributes cannot be kept: pg\/gone/);
  },
);
