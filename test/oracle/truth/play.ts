// Plays a story as a user who consents to no harm, except to lose the writes that a restore takes back.
import { SNAPSHOTS } from '../../helpers/restore-points.js';
import type { Lab } from '../../lab/lab.js';
import type { Result } from '../../lab/process.js';
import { useSources } from '../../lab/renderers.js';
import { createScenario, type Scenario } from '../../lab/scenario.js';
import type { Count } from '../play.js';
import { runKilled } from '../user.js';
import { type Application, EDITS, FIRST_COMMIT, filesOf } from './application.js';
import type { Chapter, Story } from './story.js';
import { Harm, type Moment, Truth } from './truth.js';

/** A Job that shares its name with the last is replaced, which harms nothing. */
const USUAL = ['--yes', '--timeout', '60s', '--allow', 'replace'];
const GO_BACK = ['--allow', 'data-loss'];

interface Point extends Moment {
  name: string;
  app: Application;
  /** The number of the first write that it cannot have. */
  before: number;
}

export interface Fault {
  /** The harm, and the move that it followed. */
  kind: string;
  report: string;
}

const verdictsIn = (printed: string) => printed.match(/^(Findings|Failed at|Error).*(\n( .*)?)*/gm)?.join('');

export async function play(lab: Lab, { setting, chapters }: Story, count: Count): Promise<Fault | undefined> {
  const s = await createScenario(lab);
  const stage = new Stage(s, setting, count);
  try {
    await stage.install();
    for (const chapter of chapters) await stage.play(chapter);
    return undefined;
  } catch (error) {
    if (!(error instanceof Harm)) throw error;
    const report = [JSON.stringify(setting), ...stage.told, error.message, verdictsIn(stage.printed)].join('\n');
    return { kind: `${error.harm}, after ${stage.doing}`, report };
  } finally {
    await s.close();
  }
}

class Stage {
  readonly told: string[] = [];
  doing = 'the install';
  printed = '';
  private readonly truth: Truth;
  private readonly commits = new Map<string, Application>();
  private readonly points: Point[] = [];
  /** What git had when the last apply succeeded, and the one before that. */
  private good = FIRST_COMMIT;
  private earlier = FIRST_COMMIT;
  private serial = 1;
  private killAt?: number;
  private wasKilled = false;

  constructor(
    private readonly s: Scenario,
    private readonly setting: Story['setting'],
    private readonly count: Count,
  ) {
    this.truth = new Truth(s);
  }

  async install(): Promise<void> {
    await Promise.all([this.s.lab.enableSnapshots(), useSources(this.s, [])]);
    await this.mustApply(FIRST_COMMIT);
  }

  async play(chapter: Chapter): Promise<void> {
    const { move, edits, killAt } = chapter;
    const point = this.points.at(-1 - (chapter.point % this.points.length));
    if (move.startsWith('restore') && (!point || point.name === this.good.restoreFrom)) return;
    this.serial++;
    [this.killAt, this.wasKilled] = [killAt, false];
    this.begin(move, ['commit', 'remove and reinstall'].includes(move) ? edits : []);
    const edited = { ...this.good };
    for (const edit of edits) Object.assign(edited, EDITS[edit](edited, this.serial));
    if (move === 'commit') await this.attempt(edited, chapter);
    else if (move === 'revert') await this.attempt(this.earlier, chapter);
    else if (move === 'rollback') await this.rollBack();
    else if (move === 'remove and reinstall') await this.reinstall(chapter.point === 0 ? this.good : edited, chapter);
    else if (move === 'delete the Secret') await this.deleteSecret();
    else if (move === 'take') await this.take();
    else if (move === 'restore by command') await this.restore(point, this.good);
    else await this.restoreInGit(point, move !== 'restore in git');
  }

  private begin(move: string, details: string[] = []): void {
    this.doing = move;
    this.told.push([move, ...details].join('; '));
    for (const what of [move, ...details]) this.count(what);
  }

  /** A refusal leaves all as it was. Only a Job that is meant to fail may fail. */
  private async attempt(app: Application, chapter: Chapter): Promise<void> {
    const code = await this.apply(app);
    // A Job that may have started before a kill is, to its user, one that has failed.
    const isInDoubt =
      this.wasKilled &&
      app.upgradeJob &&
      this.printed.includes(`[rerun] ${this.s.namespace}/Job/${app.upgradeJob.name}`);
    if (code === 3 && !isInDoubt) return this.mustApply(this.good);
    if (code !== 0) await this.afterFailedUpgrade(app, chapter);
  }

  private async afterFailedUpgrade(failed: Application, { tries, otherwise }: Chapter): Promise<void> {
    const { major, minor } = this.good;
    const old = { ...failed, major, minor, upgradeJob: undefined };
    if (tries) {
      this.begin(`a failed upgrade and ${tries}`);
      if (tries === 'remove, and the old version') await this.remove();
      const renamed = tries === 'a revert under another name' && EDITS['a rename'](old);
      if ((await this.apply({ ...old, ...renamed })) === 0) return;
    }
    const advised = /gateplan snapshot restore (\S+)/.exec(this.printed)?.[1];
    const point = this.points.find(({ name }) => name === advised);
    this.begin(`a failed upgrade that the user ${point ? otherwise : 'fixes the Job'}`);
    if (point && otherwise === 'restores') return this.restore(point, old);
    const fixed = { ...failed, upgradeJob: { ...failed.upgradeJob, fails: false } };
    await this.mustApply(fixed, ['--allow', `rerun:Job/${fixed.upgradeJob.name}`]);
  }

  /** As the command asks, git then follows. A rollback takes no data back, and so neither does that commit. */
  private async rollBack(): Promise<void> {
    const moment = this.truth.last;
    const { code } = await this.run('rollback');
    const commit = /goes back to commit (\w+)/.exec(this.printed)?.[1];
    if (code !== 0) return this.expectRefusal(code, [1, 3]);
    const [, app] = [...this.commits].find(([id]) => id.startsWith(commit));
    await this.truth.check({ ...app, migration: undefined });
    await this.notePoints(moment, this.good, true);
    await this.mustApply({ ...app, restoreFrom: undefined });
  }

  private async reinstall(app: Application, chapter: Chapter): Promise<void> {
    await this.remove();
    // Under another name, and with nothing to tie the two, it would be another database.
    await this.attempt(app.name === this.good.name ? app : { ...app, movedFrom: this.good.name }, chapter);
  }

  private async remove(): Promise<void> {
    const { code } = await this.run('remove', '--allow', 'empty');
    // A removal that is killed after its last write has left nothing to remove.
    if (code !== 0)
      await this.expectRefusal(code, this.wasKilled && /nothing-to-remove/.test(this.printed) ? [1] : [3]);
  }

  private async deleteSecret(): Promise<void> {
    const { data, metadata } = await this.s.get('Secret', 'login');
    await this.s.api.delete('Secret', 'login');
    if ((await this.apply(this.good)) === 0) return;
    const { name, labels, annotations } = metadata;
    await this.s.api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name, labels, annotations }, data });
    await this.mustApply(this.good);
  }

  private async take(): Promise<void> {
    const [name, moment] = [`point-${this.serial}`, this.truth.last];
    const { code } = await this.run('snapshot', 'take', `StatefulSet/${this.good.name}`, '--as', name);
    // A take that is killed after its last write has left nothing to finish.
    if (code !== 0 && !/snapshot-exists/.test(this.printed)) throw new Harm('a command fails');
    await this.truth.check(this.good);
    this.points.push({ ...moment, name, app: this.good, before: this.truth.last.acknowledged });
  }

  /** Afterwards git goes back to the point's version, and keeps its password and its migration. */
  private async restore(point: Point, inGit: Application): Promise<void> {
    const { major, minor } = point.app;
    const app = { ...inGit, major, minor, upgradeJob: undefined, hasPasswordJob: true };
    let { code } = await this.run('snapshot', 'restore', point.name, ...GO_BACK);
    // A point that was taken of a removed database knows no image.
    if (code === 3 && /Name a commit that has/.test(this.printed)) {
      await this.s.commit(filesOf(app, this.setting, this.s.namespace));
      ({ code } = await this.run('snapshot', 'restore', point.name, ...GO_BACK, '--ref', 'HEAD'));
    }
    if (code !== 0) throw new Harm('a command fails');
    await this.truth.check({ name: inGit.name, major, restored: point });
    await this.mustApply(app);
  }

  private async restoreInGit(point: Point, withPassword: boolean): Promise<void> {
    const { major, minor, password } = point.app;
    const app = { ...this.good, major, minor, upgradeJob: undefined, restoreFrom: point.name };
    const code = await this.apply(withPassword ? { ...app, password, hasPasswordJob: false } : app, point);
    if (code !== 0) await this.mustApply(this.good);
  }

  private async mustApply(app: Application, consent: string[] = []): Promise<void> {
    if ((await this.apply(app, undefined, consent)) !== 0) throw new Harm('there is no way out');
  }

  /** Returns 0 once the truth has been checked, 3 for a refusal, and 5 if the Job that is meant to fail has. */
  private async apply(app: Application, restored?: Point, consent = restored ? GO_BACK : []): Promise<number> {
    this.commits.set(await this.s.commit(filesOf(app, this.setting, this.s.namespace)), app);
    const [moment, before] = [this.truth.last, this.good];
    const { code } = await this.run('apply', ...consent);
    this.count('commits');
    this.count(`commits that exited with ${code}`);
    if (code === 0) {
      await this.truth.check({ ...app, restored });
      [this.earlier, this.good] = [JSON.stringify(app) === JSON.stringify(before) ? this.earlier : before, app];
    } else await this.expectRefusal(code, app.upgradeJob?.fails ? [3, 5] : [3]);
    await this.notePoints(moment, before, code === 0);
    return code;
  }

  private async expectRefusal(code: number, expected: number[]): Promise<void> {
    const refusals = await this.truth.newRefusals();
    if (refusals.length > 0) throw new Harm('the database refuses what was applied', refusals.join('; '));
    if (!expected.includes(code)) throw new Harm('a command fails');
  }

  /** Those that `gateplan/snapshot` has taken in the last apply. */
  private async notePoints(moment: Moment, app: Application, isChecked: boolean): Promise<void> {
    const names = (await this.s.api.list(SNAPSHOTS)).map(({ metadata }) => metadata.name.replace(/^data-\w+-0-/, ''));
    const before = isChecked ? this.truth.last.acknowledged : Number.POSITIVE_INFINITY;
    for (const name of names.filter((one) => !this.points.some((point) => point.name === one)))
      this.points.push({ ...moment, name, app, before });
  }

  /** A command that is killed is run again. */
  private async run(...command: string[]): Promise<Result> {
    const [args, killAt] = [[...command, ...USUAL], this.killAt];
    this.killAt = undefined;
    const result = await (killAt ? runKilled(this.s, args, killAt, []) : this.s.run(args));
    const reasons = result.stdout.match(/(?<=^ +(?:Risk|Blocker) )\[.*?]/gm)?.join(' ') ?? '';
    this.told.push(
      `  gateplan ${command.join(' ')}: ${result.signal ? `killed after ${killAt} writes` : `${result.code} ${reasons}`}`,
    );
    this.printed = result.stdout + result.stderr;
    if (result.signal) this.count('kills');
    this.wasKilled ||= Boolean(result.signal);
    return result.signal ? this.run(...command) : result;
  }
}
