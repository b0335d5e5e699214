// A plan holds no secret value. An apply reads them from the plan's commit, and checks them against its fingerprint.

import { ExitCode, GateplanError } from '../base/problem.js';
import type { Cluster } from '../cluster/cluster.js';
import { covers } from '../kube/field-diff.js';
import type { Json } from '../kube/json.js';
import { describeRef, type KubeObject, keyOf, keyOfObject } from '../kube/object.js';
import { overlaps, valueAt, withValueAt } from '../kube/path.js';
import { digestOf } from '../plan/digest.js';
import { MAIN_CLUSTER, type Plan, type TargetPlan } from '../plan/model.js';
import { fingerprintOf, MASK, masked, SECRET_MARK, secretValuesOf } from '../plan/secrets.js';
import type { Desired } from '../planner/desired/desired.js';
import { originsPlannedIn } from '../planner/desired/generated-origins.js';
import { adoptGeneratedValues, generatedPathsOf } from '../planner/desired/generated-values.js';
import { secretWithValuesOf } from '../planner/moves/passwords.js';
import type { PlannerInput } from '../planner/plan-target.js';
import { asTheyWere } from '../planner/restore-points/as-it-was.js';
import type { Source, Target } from '../source/config.js';
import { findStandIns, standInsOf, withRealNames, withStandIns } from './generated-names.js';
import { withLiveSecretsMasked } from './live-secrets.js';
import { type Loaded, loadTarget } from './load-target.js';
import type { Workspace } from './workspace.js';

type Secrets = Map<string, Desired>;
type Sealable = Pick<TargetPlan, 'name' | 'namespace' | 'clusters' | 'steps' | 'version'>;

function secretsIn({ steps }: Sealable, desired: ReadonlyMap<string, Desired>): Secrets {
  const planned = steps.flatMap(
    ({ action }) => (action && 'secret' in action && action.secret && action.manifest) || [],
  );
  return new Map(
    planned.flatMap((manifest) => {
      const inGit = desired.get(keyOfObject(manifest));
      // The release that made the plan may have counted fewer fields as secret.
      const mark = valueAt(manifest, SECRET_MARK);
      return inGit ? [[inGit.key, withMark(inGit, mark)]] : [];
    }),
  );
}

function withMark(desired: Desired, mark: Json | undefined): Desired {
  const differs = mark !== undefined && mark !== MASK && mark !== valueAt(desired.manifest, SECRET_MARK);
  return differs ? { ...desired, manifest: withValueAt(desired.manifest, SECRET_MARK, mark) } : desired;
}

/** A generated field counts as its stand-in renders it. Before version 3, it did not count. */
function fingerprint({ name, namespace, clusters, version }: Sealable, secrets: Secrets): string | undefined {
  const fromGit = (one: Desired): KubeObject =>
    ((version ?? 1) < 3 ? [] : (one.secondRender ?? [])).reduce(
      (manifest, { path, standIn }) => (standIn === undefined ? manifest : withValueAt(manifest, path, standIn)),
      masked(one.manifest, generatedPathsOf(one)),
    );
  const manifests = new Map([...secrets].map(([key, one]) => [key, fromGit(one)]));
  return secrets.size > 0 ? fingerprintOf(manifests, `${clusters[MAIN_CLUSTER]?.id} ${namespace} ${name}`) : undefined;
}

/**
 * Masks what the planner has not, and gives the plan its fingerprint and its digest.
 * The workspace keeps the values, so that its apply need not read them again.
 */
export async function sealSecrets(workspace: Workspace, whole: TargetPlan, input: PlannerInput): Promise<TargetPlan> {
  const body = await withLiveSecretsMasked(input, whole);
  const secrets = secretsIn(body, new Map([...(input.former?.deleteHooks ?? []), ...input.desired]));
  const standIns = standInsOf(input, body);
  const target = { ...withStandIns(body, standIns), secrets: fingerprint(body, secrets) };
  const digest = digestOf(target);
  workspace.secrets.planned.set(digest, secrets);
  workspace.secrets.standIns.set(digest, standIns);
  workspace.hideNames(standIns.keys());
  return { ...target, digest };
}

/** The plan as it is carried out: with the real names of its generated Secrets. */
export async function revealNames(
  workspace: Workspace,
  target: TargetPlan,
  cluster: Cluster,
  load: () => Promise<Loaded>,
): Promise<TargetPlan> {
  const standIns = workspace.secrets.standIns.get(target.digest) ?? (await findStandIns(target, cluster, load));
  workspace.hideNames(standIns.keys());
  workspace.redactor.learn(() => [...standIns.keys()]);
  return withRealNames(target, standIns);
}

/** The manifests of a saved plan, from its own commit. */
export async function reloadTarget(
  workspace: Workspace,
  { source }: Plan,
  target: TargetPlan,
  context: string | undefined,
): Promise<Loaded> {
  const { name, namespace, sources, formerSources, formerCommit, pins, deployBranch } = target;
  const annotate = target.annotate as unknown as Target['annotate'];
  const load = async (commit: string | undefined, some: Json[]): Promise<Loaded> => {
    const tree = await workspace.openTree({ ref: commit, worktree: commit === undefined }).catch((error) => {
      if (!(error instanceof GateplanError)) throw error;
      const next = `This plan must be read together with the commit ${commit}. Run this in a clone that has it, or name one with --repo.`;
      throw new GateplanError(error.problems.map((problem) => ({ ...problem, next })));
    });
    const whole = { name, namespace, context, sources: some as unknown as Source[], annotate, deployBranch };
    return loadTarget(workspace, tree, whole, { pinned: pins });
  };
  const [loaded, former] = await Promise.all([
    load(source.commit, sources),
    formerSources && load(formerCommit ?? source.commit, formerSources),
  ]);
  return former ? { ...loaded, desired: new Map([...former.deleteHooks, ...loaded.desired]) } : loaded;
}

/** Git's manifests as the planner had them: with the values that only the cluster has. */
async function withLiveValues({ cluster, desired }: Loaded, { steps, command }: TargetPlan): Promise<Secrets> {
  const unstable = [...desired.values()].filter(({ unstablePaths }) => unstablePaths.length > 0);
  const live = new Map(await Promise.all(unstable.map(async ({ key, ref }) => [key, await cluster.get(ref)] as const)));
  for (const { object, action } of steps) {
    if (!object || action?.type !== 'create' || !action.generatedFrom || live.get(keyOf(object))) continue;
    const inherited = await secretWithValuesOf(object, action.generatedFrom, (ref) => cluster.get(ref));
    if (!inherited) throw changedSecrets(`The Secret whose values ${describeRef(object)} takes over has lost them.`);
    live.set(keyOf(object), inherited);
  }
  adoptGeneratedValues(desired, (ref) => live.get(keyOf(ref)), originsPlannedIn(steps));
  const { restored = [] } = command ?? {};
  const saved = restored
    .flatMap(({ secret }) => secret ?? [])
    .map(async (ref) => [keyOf(ref), await cluster.get(ref)] as const);
  return asTheyWere(desired, restored, new Map(await Promise.all(saved)));
}

export async function revealSecrets(
  workspace: Workspace,
  target: TargetPlan,
  load: () => Promise<Loaded>,
): Promise<Secrets> {
  if (!target.secrets) return new Map();
  const atHand = workspace.secrets.planned.get(target.digest);
  const secrets = atHand ?? secretsIn(target, await withLiveValues(await load(), target));
  if (!atHand) await refuseUnshownLookups(await load(), target, secrets);
  workspace.redactor.learn(() =>
    [...secrets.values()].flatMap(({ manifest, secretPaths }) => secretValuesOf(manifest, secretPaths)),
  );
  if (atHand || fingerprint(target, secrets) === target.secrets) return secrets;
  throw changedSecrets(`The secret values in the sources of ${target.name} are not those that were planned.`);
}

/** The fingerprint leaves out what a chart looks up, and the cluster may answer otherwise than it did for the plan. */
async function refuseUnshownLookups({ cluster }: Loaded, { changes }: TargetPlan, secrets: Secrets): Promise<void> {
  for (const { key, ref, manifest, lookedUpPaths = [] } of secrets.values()) {
    const { action, fields = [] } = changes.find(({ object }) => keyOf(object) === key) ?? {};
    const unshown = lookedUpPaths.filter((path) => !fields.some((field) => overlaps(field.path, path)));
    const live = action !== 'create' && unshown.length > 0 ? await cluster.get(ref) : undefined;
    if (live && unshown.some((path) => !covers(valueAt(live, path), valueAt(manifest, path), path)))
      throw changedSecrets(`What its chart looks up for ${describeRef(ref)} has changed since the plan.`);
  }
}

function changedSecrets(message: string): GateplanError {
  const next = 'Plan again, and review the new plan.';
  return new GateplanError({ code: 'secrets-changed', message, next }, ExitCode.stale);
}
