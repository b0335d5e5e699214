// An OpsRequest runs once, as a Job does: it has a receipt, and gets its TTL only after that is written.
import { itemsOf } from '../../../kube/kinds.js';
import { describeRef, type KubeObject, keyOf } from '../../../kube/object.js';
import { valueAt, withValueAt } from '../../../kube/path.js';
import type { Step } from '../../../plan/model.js';
import type { Profile } from '../../../plan/profile.generated.js';
import { compare } from '../../compare/compare.js';
import { validateNew } from '../../compare/validation.js';
import type { Desired } from '../../desired.js';
import { type Context, type Unit, unitOf } from '../../draft.js';
import { SIZE } from '../../guards/expansion.js';
import { receiptFor } from '../../operations/job.js';
import { isFinished, specHashOf } from '../../operations/job-standing.js';
import { recordChange, writeOf } from '../../operations/write.js';
import { Unreadable } from '../../world.js';
import { type OperatorGrowth, planOperatorGrowth } from '../operator-storage.js';
import { profileGate } from '../profile.js';
import { claimGroupsIn, type KubeBlocksCluster, membersOf } from './claims.js';

interface OpsRequest extends KubeObject {
  spec?: {
    clusterName?: string;
    volumeExpansion?: { componentName: string; volumeClaimTemplates?: { name: string; storage: string }[] }[];
  };
}

const TTLS = ['ttlSecondsAfterSucceed', 'ttlSecondsAfterUnsuccessfulCompletion'];
const ANEW = 'An OpsRequest cannot run twice. Give it a new name.';

export async function planOpsRequest(context: Context, desired: Desired, profile: Profile): Promise<Unit | undefined> {
  const { draft, ledger, world } = context;
  const { ref, key, manifest, origin, directives } = desired;
  const [live, receipt] = [world.live(ref), ledger.receipts.get(key)];
  const ttls = TTLS.filter((field) => valueAt(manifest, ['spec', field]) !== undefined);
  const expire = (...after: Step[]): Step | undefined =>
    ttls.some((field) => valueAt(live, ['spec', field]) === undefined)
      ? draft.step(
          'expire',
          ref,
          { title: `Give ${describeRef(ref)} its TTL`, action: writeOf('apply', desired, { ifPresent: true }) },
          [after[0], 'its outcome is recorded first'],
        )
      : undefined;

  if (isFinished(receipt)) {
    const isEdited = receipt?.spec !== specHashOf(desired);
    if (isEdited) draft.warn('job-already-ran', desired, 'It was edited after it ran, and does not run again.', ANEW);
    const step = live && !isEdited ? expire() : undefined;
    return step && unitOf(step);
  }
  if (['Failed', 'Cancelled', 'Aborted'].includes(valueAt(live, ['status', 'phase']) as string)) {
    draft.block(
      'ops-failed',
      desired,
      `It has ended as ${valueAt(live, ['status', 'phase'])}.`,
      `${ANEW} Or remove it from git.`,
    );
    return undefined;
  }
  if (receipt && !live)
    draft.risk(
      'rerun',
      desired,
      'It was started, and is gone with no sign that it succeeded.',
      'If its work is done, remove it from git.',
    );

  const overlay = { spec: Object.fromEntries(ttls.map((field) => [field, null])) };
  const steps: Step[] = [];
  if (!live) {
    draft.change({ action: 'create', object: ref, origin, fields: [], ...(await validateNew(context, desired)) });
    draft.consequence('run', ref, 'runs once');
    steps.push(
      draft.step('create', ref, {
        title: `Create ${describeRef(ref)}`,
        action: writeOf('create', desired, { overlay }),
      }),
    );
  } else if (!ledger.inventory.has(key)) {
    recordChange(context, desired, await compare(context, desired, live));
    steps.push(
      draft.step('apply', ref, { title: `Adopt ${describeRef(ref)}`, action: writeOf('apply', desired, { overlay }) }),
    );
  }

  const growth = await planExpansion(context, desired);
  for (const step of growth?.patches.length ? growth.patches : growth ? [growth.check] : []) {
    if (steps[0]) draft.need(step, steps[0], 'the operator is asked first');
  }
  const run = draft.step(
    'run',
    ref,
    {
      title: `Wait for ${describeRef(ref)}`,
      gate: {
        ...profileGate(profile, manifest),
        essential: ttls.length > 0 || undefined,
        timeoutSeconds: directives.timeoutSeconds,
      },
      before: [receiptFor(desired, 'started')],
      after: [receiptFor(desired, 'succeeded')],
      onFailure: [receiptFor(desired, 'failed')],
      wayOut: ANEW,
    },
    [steps[0], 'it must exist'],
  );
  const last = expire(run) ?? run;
  // Both are watched at once, so that a request which fails does not wait for its claims.
  const done =
    growth &&
    draft.step(
      'done',
      ref,
      { title: `Finish ${describeRef(ref)}` },
      [last, 'it must succeed'],
      [growth.check, 'its volumes must have grown'],
    );
  return { first: [steps[0] ?? run], written: steps[0] ?? run, last: done ?? last };
}

async function planExpansion(context: Context, request: Desired): Promise<OperatorGrowth | undefined> {
  const { draft, desired, world, catalog } = context;
  const { spec } = request.manifest as OpsRequest;
  const expansions = itemsOf(spec?.volumeExpansion);
  const kind = catalog.named('Cluster').find(({ apiVersion }) => apiVersion.startsWith('apps.kubeblocks.io/'));
  if (expansions.length === 0 || !kind) return undefined;
  const ref = {
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    namespace: request.ref.namespace,
    name: String(spec?.clusterName),
  };
  const live = await world.get(ref);
  if (!live || live instanceof Unreadable) {
    draft.block(
      'unknown-reference',
      request,
      `It expands the volumes of ${describeRef(ref)}, which ${live ? `cannot be read: ${live.reason}` : 'does not exist yet'}.`,
      'For a new Cluster, give the size in its own manifest.',
    );
    return undefined;
  }

  let grown: KubeBlocksCluster = live;
  for (const { componentName: name, volumeClaimTemplates } of expansions) {
    const isSharding = valueAt(live, ['spec', 'shardings', { name }]) !== undefined;
    const component = isSharding ? ['spec', 'shardings', { name }, 'template'] : ['spec', 'componentSpecs', { name }];
    for (const template of itemsOf(volumeClaimTemplates)) {
      grown = withValueAt(
        grown,
        [...component, 'volumeClaimTemplates', { name: template.name }, ...SIZE],
        template.storage,
      );
    }
  }
  const groups = claimGroupsIn(grown);
  const inGit = desired.get(keyOf(ref));
  if (inGit) {
    // The request edits the Cluster's spec, which git would then set back.
    const isSame = JSON.stringify(claimGroupsIn(inGit.manifest)) === JSON.stringify(groups);
    if (!isSame)
      draft.block(
        'ops-drift',
        request,
        `It would change the size of ${describeRef(ref)}, which git also describes.`,
        'Raise the size in that manifest. That alone grows the volumes.',
      );
    return undefined;
  }
  return planOperatorGrowth(context, request, {
    groups,
    before: claimGroupsIn(live),
    clusters: membersOf(live),
    grownBy: 'gateplan',
  });
}
