// Plays a story on the lab, and after every run holds reality against what the plans said.

import { isDeepStrictEqual } from 'node:util';
import { followAdvice } from '../helpers/moves.js';
import type { Lab } from '../lab/lab.js';
import { createScenario, type Scenario } from '../lab/scenario.js';
import { NODES } from '../lab/simulation/node.js';
import { type Application, FIRST_COMMIT, manifestsOf, type Names } from './application.js';
import { type Disturbed, disturbed } from './disturbed.js';
import { type EditName, edited, pairsAmong } from './edits.js';
import { HAND_EDITS } from './hand-edits.js';
import { type Reality, Watcher, without } from './reality.js';
import { destroyedWithConsent, faultsOfDisturbed, RULES } from './rules.js';
import { Said } from './said.js';
import type { Chapter, Story } from './story.js';
import { describe, Fault, type Proposal, User } from './user.js';
import { Volumes } from './volumes.js';

/** A slow machine may run past the first, which only sends the story down a way out. A way out gets the second. */
const [BRIEFLY, PATIENTLY] = ['15s', '2m'];
/** Many a disturbance can only be waited out. */
const DISTURBED = '10s';

/** Is told of each commit, edit and outcome, by name. */
export type Count = (what: string) => void;

/** Throws a Fault if gateplan is at fault. */
export async function play(lab: Lab, story: Story, { name = 'app', count = (() => {}) as Count } = {}): Promise<void> {
  const s = await createScenario(lab);
  try {
    const stage = new Stage(s, name, count);
    await stage.install();
    for (const [index, chapter] of story.entries()) {
      await stage.play(chapter).catch((error) => {
        error.message = `In ${index + 1}, ${error.message}`;
        throw error;
      });
    }
  } finally {
    await s.close();
  }
}

class Stage {
  private readonly names: Names;
  private readonly watcher: Watcher;
  private readonly user: User;
  private readonly volumes = new Volumes();
  private readonly commits = new Map<string, Application>();
  /** What git has, and what it had when the last apply succeeded and the one before that. */
  private app = FIRST_COMMIT;
  private good = FIRST_COMMIT;
  private earlier = FIRST_COMMIT;
  private reality!: Reality;
  /** What has disturbed this chapter's apply. */
  private strike: Disturbed['strike'];

  constructor(
    private readonly s: Scenario,
    name: string,
    private readonly count: Count,
  ) {
    const { namespace, api } = s;
    const group = `${s.unique('vault')}.example`;
    this.names = { namespace, elsewhere: `${namespace}-b`, volume: s.unique('archive'), group, pool: s.unique('pool') };
    this.watcher = new Watcher(s.lab, this.names);
    this.user = new User(s, ['-f', 'deploy', '--name', name, '-n', namespace]);
    s.defer(() => api.delete('CustomResourceDefinition', `backups.${group}`));
    s.defer(() => api.delete('PersistentVolume', this.names.volume));
    s.defer(() => api.delete('Namespace', this.names.elsewhere));
  }

  async install(): Promise<void> {
    await this.s.lab.enableSnapshots();
    const labelNodes = (value: string | null) =>
      Promise.all(
        Object.keys(NODES).map((node) =>
          this.s.api.patch('Node', node, { metadata: { labels: { [this.names.pool]: value } } }),
        ),
      );
    await labelNodes('open');
    this.s.defer(() => labelNodes(null));
    await this.commit(FIRST_COMMIT);
    const { code, output } = await this.user.planAndApply(false, PATIENTLY);
    if (code !== 0) throw new Fault(`false alarm: the first install exited with ${code}\n${output}`);
    this.reality = await this.watcher.settled();
    await this.playOthers([]);
  }

  async play(chapter: Chapter): Promise<void> {
    [this.user.applied, this.strike] = [[], undefined];
    this.count(chapter.change === 'rollback' ? 'rollbacks' : 'commits');
    const { code, output } = await (chapter.change === 'rollback'
      ? this.rollBack(chapter)
      : this.commitAndApply(chapter));
    if (chapter.change !== 'rollback') this.count(code === 0 ? 'commits applied' : `commits that exited with ${code}`);
    if (code !== 0) await this.findWayOut(output);
    await this.expectEmptyPlan(chapter.handEdit ?? this.strike);
    const reality = await this.watcher.settled();
    const said = new Said(this.user.applied);
    const before = without(this.reality, this.strike?.destroyed ?? []);
    this.judge([...RULES.flatMap((rule) => rule(before, reality, said)), ...this.volumes.replay(reality, said)]);
    const { claims } = this.reality;
    this.reality = reality;
    if (!isDeepStrictEqual(this.app, this.good)) [this.earlier, this.good] = [this.good, this.app];
    await this.playOthers(claims);
  }

  private async commitAndApply({ change, refuses, handEdit, killAt, disturbance }: Chapter): Promise<Proposal> {
    let app = change === 'revert' ? this.earlier : this.app;
    const effective: EditName[] = [];
    for (const edit of Array.isArray(change) ? change : []) {
      const [was, is] = [app, edited(app, edit)].map((one) => manifestsOf(one, this.names));
      if (!isDeepStrictEqual(was, is)) effective.push(edit);
      app = edited(app, edit);
    }
    for (const what of [...effective.map((edit) => `edit: ${edit}`), ...pairsAmong(effective)]) this.count(what);
    if (change === 'revert') this.count('reverts');
    await this.commit(app);
    const proposal = await this.user.plan(!refuses);
    const editing = handEdit && HAND_EDITS[handEdit](this.s.api, this.reality);
    if (editing) {
      await editing;
      this.count(`by hand: ${handEdit}`);
      this.reality = await this.watcher.settled();
    }
    if (proposal.code !== 0) return proposal;

    const result = await this.accepting(
      disturbance && !killAt ? this.applyDisturbed(proposal, disturbance) : this.user.apply(proposal, BRIEFLY, killAt),
    );
    if (result.code === 5 && this.strike) return this.applyAgain(result);
    if (result.code !== 4 && result.code !== null) return result;
    this.count(result.code === 4 ? 'stale plans' : 'kills');
    return this.applyAgain(result, !refuses);
  }

  /** Nothing else has changed, so this time "plan again" is no answer. */
  private async applyAgain(first: Proposal, consents = true): Promise<Proposal> {
    const second = await this.accepting(this.user.planAndApply(consents, BRIEFLY));
    if (first.code === 4 && second.code === 4 && !this.strike) this.judge([`stale twice:\n${second.output}`]);
    if (this.strike) this.count(`disturbed commits that exited with ${second.code} when applied again`);
    return { ...second, output: `${first.output}\n-- and then --\n${second.output}` };
  }

  private async applyDisturbed(proposal: Proposal, disturbance: Chapter['disturbance']): Promise<Proposal> {
    const { s, names, watcher, reality } = this;
    const { strike, stopped, ...result } = await disturbed(
      { s, names, namespaces: watcher.namespaces },
      proposal,
      disturbance,
      (kubeconfig) => this.user.applyThrough(proposal, DISTURBED, kubeconfig),
    );
    if (!strike) return result;
    this.strike = strike;
    for (const what of ['disturbed commits', `disturbance: ${strike.name}`]) this.count(what);
    const mountings = (await s.lab.volumeHistory(watcher.namespaces)).slice(reality.mountings.length);
    this.volumes.ignore(strike);
    this.judge(faultsOfDisturbed({ ...result, strike, stopped }, { reality, mountings, plan: proposal.plan }));
    return result;
  }

  /** As the command asks, git then follows. */
  private async rollBack({ refuses }: Chapter): Promise<Proposal> {
    const result = await this.user.rollBack(!refuses, BRIEFLY);
    const commit = result.output.match(/goes back to commit (\w+)/)?.[1];
    const app = [...this.commits].find(([id]) => commit && id.startsWith(commit))?.[1];
    if (app && result.code !== 3) await this.commit(app);
    return this.accepting(Promise.resolve(result));
  }

  /** The user fixes a Job that has failed, or else goes back to what worked, but for volumes that have grown. */
  private async findWayOut(output: string): Promise<void> {
    const { app, good } = this;
    const fixed = app.upgradeJob?.exitCode ? [{ ...app, upgradeJob: { ...app.upgradeJob, exitCode: 0 } }] : [];
    const grown = {
      ...good,
      gibibytes: Math.max(app.gibibytes, good.gibibytes),
      booksGibibytes: Math.max(app.booksGibibytes, good.booksGibibytes),
    };
    const outputs = [output];
    for (const way of [
      ...(this.user.applied.length > 0 ? fixed : []),
      good,
      grown,
      app,
      { ...app, restoreFrom: undefined },
    ]) {
      await this.commit(way);
      const result = await this.accepting(this.user.planAndApply(true, way === fixed[0] ? BRIEFLY : PATIENTLY));
      if (result.code === 0) return;
      outputs.push(result.output);
      if (result.code !== 3 || !(await this.clearUp(result.output))) continue;
      if ((await this.accepting(this.user.planAndApply(true, PATIENTLY))).code === 0) return;
    }
    throw new Fault(`no way out:\n${[...new Set(outputs)].join('\n-- and then --\n')}`);
  }

  /** What a hand has destroyed or started may take the commands that a blocker prints. */
  private async clearUp(output: string): Promise<boolean> {
    const point = this.strike?.started && output.match(/gateplan snapshot discard (\S+)/)?.[1];
    if (point) return (await this.user.discard(point)).code === 0;
    const isStarted = this.strike?.started && output.includes('Scale whatever uses it to 0');
    for (const namespace of isStarted ? this.watcher.namespaces : [])
      for (const { metadata } of await this.s.api.list('StatefulSet', namespace))
        await this.s.api.patch('StatefulSet', metadata.name, { spec: { replicas: 0 } }, namespace);
    const advice = isStarted ? output.match(/Scale whatever uses it to 0.*\n.*/g).join('\n') : output;
    return Boolean(isStarted || this.strike?.destroyed) && (await followAdvice(this.s, advice)).length > 0;
  }

  private async expectEmptyPlan(handEdit: unknown): Promise<void> {
    await this.watcher.settled();
    const { plan, code, output } = await this.user.plan(true, '--refresh');
    if (code === 0 && plan?.changes.length + plan?.steps.length === 0) return;
    // A volume that the user let its reclaim policy destroy is still in git, as the plan has said.
    const said = new Said(this.user.applied);
    const isReclaimed = ({ action, object }) =>
      action === 'create' &&
      object.kind === 'PersistentVolume' &&
      (said.row(['destroyed'], object.name) || said.finding(['volume-reclaimed'], object.name));
    if (!handEdit && !(plan?.changes.length === 1 && isReclaimed(plan.changes[0])))
      this.judge([`not done: the next plan is not empty\n${output}`]);
    // A saved plan leaves alone what it did not show, so the hand edit is still to be undone.
    const undoing = await this.accepting(this.user.planAndApply(true, PATIENTLY));
    if (undoing.code !== 0) throw new Fault(`no way out: the hand edit cannot be undone\n${undoing.output}`);
    await this.expectEmptyPlan(undefined);
  }

  /**
   * Plays what else is in a cluster: what fills in a Secret, another team's object, and an autoscaler with no load.
   * A plan answers for the claims that were there before its run, and not for one that an autoscaler takes away again.
   */
  private async playOthers(claims: Reality['claims']): Promise<void> {
    const { api } = this.s;
    const { secrets, sets, deployments, autoscalers, customFields } = this.reality;
    const others: Promise<unknown>[] = [];
    if (secrets.some(({ metadata, data }) => metadata.name === 'token' && !data))
      others.push(api.patch('Secret', 'token', { stringData: { token: `generated-${crypto.randomUUID()}` } }));
    if (this.app.crdFields?.length === 2 && customFields.length < 2) {
      const spec = { schedule: 'daily', bucket: 'vault' };
      const backup = { apiVersion: `${this.names.group}/v1`, kind: 'Backup', metadata: { name: 'nightly' }, spec };
      others.push(this.s.eventually(() => api.apply(backup)));
    }
    for (const { metadata, spec } of autoscalers) {
      const { kind, name } = spec.scaleTargetRef;
      const replicas = [...sets, ...deployments].find((one) => one.metadata.name === name)?.spec.replicas;
      if (replicas > 0 && replicas !== spec.minReplicas)
        others.push(
          api.patch(kind, name, { spec: { replicas: spec.minReplicas } }, metadata.namespace, {
            manager: 'kube-controller-manager',
          }),
        );
    }
    if (others.length === 0) return;
    await Promise.all(others);
    const reality = await this.watcher.settled();
    const said = new Said(this.user.applied);
    const isOlder = ({ metadata }) => claims.some((claim) => claim.metadata.uid === metadata.uid);
    const newer = this.reality.claims.filter((claim) => !isOlder(claim)).map(({ spec }) => spec.volumeName);
    const before = {
      ...this.reality,
      claims: this.reality.claims.filter(isOlder),
      volumes: this.reality.volumes.filter(({ metadata }) => !newer.includes(metadata.name)),
    };
    this.judge([...destroyedWithConsent(before, reality, said), ...this.volumes.replay(reality, said)]);
    this.reality = reality;
  }

  private async accepting(run: Promise<Proposal>): Promise<Proposal> {
    const result = await run;
    const { major, serverMajor, password, upgradeJob } = this.app;
    const said = new Said(this.user.applied);
    this.volumes.accept(said, { versions: [`${major}`, `${serverMajor}`], password });
    if (upgradeJob && said.runsJob()) this.volumes.trustJob(`${upgradeJob.to}`, `${major}`);
    return result;
  }

  private async commit(app: Application): Promise<void> {
    const { namespaces } = this.watcher;
    if (app.isElsewhere && namespaces.length === 1) namespaces.push(this.names.elsewhere);
    this.app = app;
    this.commits.set(await this.s.commit({ 'deploy/all.yaml': manifestsOf(app, this.names) }), app);
  }

  private judge(faults: string[]): void {
    if (faults.length === 0) return;
    const plans = this.user.applied.map(describe).join('\n-- and then --\n');
    throw new Fault(`${faults.join('\n')}\n\nThe plans that were applied:\n${plans}`);
  }
}
