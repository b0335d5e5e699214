// An OpsRequest runs once, as a Job does: it has a receipt, and gets its TTL only after that is written.

import { SIZE } from '../../../kube/claims.js';
import { itemsOf } from '../../../kube/kinds.js';
import { describeRef, type KubeObject, keyOf } from '../../../kube/object.js';
import { valueAt, withValueAt } from '../../../kube/path.js';
import type { Gate } from '../../../plan/model.js';
import type { Profile } from '../../../plan/profile.generated.js';
import { isFinished } from '../../../plan/receipts.js';
import { compare } from '../../compare/compare.js';
import type { Desired } from '../../desired/desired.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import type { Facts } from '../../facts/facts.js';
import { claimGroupsIn, membersOf } from '../../facts/kubeblocks-claims.js';
import { profileGate } from '../../facts/profiles.js';
import { giveTtl } from '../../objects/job.js';
import { runOf } from '../../objects/job-status.js';
import { isReceiptOf, rehashReceipt } from '../../objects/spec-hash.js';
import { describeChange, describeCreation, writeOf } from '../../objects/write.js';
import { block, combine, consequence, type ObjectPlan, operation, risk, warn } from '../../procedure/object-plan.js';
import { inOrder, type Once, sideBySide, step } from '../../procedure/procedure.js';
import { planOperatorGrowth } from '../operator-storage.js';

interface OpsRequest extends KubeObject {
  spec?: { clusterName?: string; volumeExpansion?: VolumeExpansion[] };
}

interface VolumeExpansion {
  componentName: string;
  volumeClaimTemplates?: { name: string; storage: string }[];
}

const TTLS = ['ttlSecondsAfterSucceed', 'ttlSecondsAfterUnsuccessfulCompletion'];
const ANEW = 'An OpsRequest cannot run twice. Give it a new name.';

export async function planOpsRequest(facts: Facts, desired: Desired, profile: Profile): Promise<ObjectPlan> {
  const { ref, key, manifest } = desired;
  const [live, receipt] = [facts.reader.live(ref), facts.state.receipts.get(key)];
  const title = `Run ${describeRef(ref)}`;
  const ttls = TTLS.filter((field) => valueAt(manifest, ['spec', field]) !== undefined);
  const lacksTtl = ttls.some((field) => valueAt(live, ['spec', field]) === undefined);
  const expire = lacksTtl ? giveTtl(desired, writeOf('apply', desired, { ifPresent: true })) : undefined;
  if (isFinished(receipt)) {
    if (isReceiptOf(receipt, desired))
      return operation(title, 'anyone', rehashReceipt(receipt, desired), { procedure: live && expire });
    return warn('job-already-ran', desired, 'The OpsRequest was edited after it ran, and does not run again.', ANEW);
  }
  const phase = String(valueAt(live, ['status', 'phase']));
  if (['Failed', 'Cancelled', 'Aborted'].includes(phase))
    return block('ops-failed', desired, `The OpsRequest has ended as ${phase}.`, `${ANEW} Or remove it from git.`);

  const once = awaitOutcome(desired, profile, ttls);
  const growth = await planExpansion(facts, desired);
  const finish = step('done', ref, {
    title: `Finish ${describeRef(ref)}`,
    why: 'it must succeed, and its volumes grow',
  });
  const vanished = 'The OpsRequest was started, and is gone with no sign that it succeeded.';
  return operation(
    title,
    'anyone',
    receipt && !live && risk('rerun', desired, vanished, 'If its work is done, remove it from git.'),
    await submit(facts, desired, ttls),
    // The request and its claims are watched at once, so that a request which fails does not wait for them.
    { ...growth, procedure: sideBySide([inOrder([once, expire]), growth.procedure]) },
    growth.procedure && { procedure: finish },
  );
}

function awaitOutcome(desired: Desired, profile: Profile, ttls: string[]): Once<Gate> {
  const { ref, manifest, annotations } = desired;
  const essential = ttls.length > 0 || undefined;
  return {
    do: 'once',
    verb: 'run',
    object: ref,
    title: `Wait for ${describeRef(ref)}`,
    why: 'it must exist',
    done: { ...profileGate(profile, manifest), essential, timeoutSeconds: annotations.timeoutSeconds },
    task: runOf(desired),
    wayOut: ANEW,
  };
}

/** Afterwards the request exists and is ours, but without its TTLs. */
async function submit(facts: Facts, desired: Desired, ttls: string[]): Promise<ObjectPlan> {
  const { ref, key } = desired;
  const live = facts.reader.live(ref);
  const overlay = { spec: Object.fromEntries(ttls.map((field) => [field, null])) };
  const write = (type: 'create' | 'apply', verb: string): ObjectPlan => ({
    procedure: step(type, ref, {
      title: `${verb} ${describeRef(ref)}`,
      action: writeOf(type, desired, { overlay }),
      writes: key,
    }),
  });
  const runs = consequence('run', ref, 'runs once');
  if (!live) return combine(await describeCreation(facts, desired), runs, write('create', 'Create'));
  if (facts.state.inventory.has(key)) return {};
  return combine(describeChange(facts, desired, await compare(facts, desired, live)), write('apply', 'Adopt'));
}

async function planExpansion(facts: Facts, request: Desired): Promise<ObjectPlan> {
  const { desired, reader, catalog } = facts;
  const { spec } = request.manifest as OpsRequest;
  const expansions = itemsOf(spec?.volumeExpansion);
  const resource = catalog.named('Cluster').find(({ apiVersion }) => apiVersion.startsWith('apps.kubeblocks.io/'));
  if (expansions.length === 0 || !resource) return {};
  const { apiVersion, kind } = resource;
  const ref = { apiVersion, kind, namespace: request.ref.namespace, name: String(spec?.clusterName) };
  const live = await reader.get(ref);
  if (!live || live instanceof Unreadable) {
    const fault = live ? `cannot be read: ${live.reason}` : 'does not exist yet';
    const message = `The OpsRequest expands the volumes of ${describeRef(ref)}, which ${fault}.`;
    return block('unknown-reference', request, message, 'For a new Cluster, give the size in its own manifest.');
  }

  const groups = claimGroupsIn(expansions.reduce(expanded, live));
  const inGit = desired.get(keyOf(ref));
  if (!inGit) {
    const layout = { groups, before: claimGroupsIn(live), clusters: membersOf(live), grownBy: 'gateplan' };
    return planOperatorGrowth(facts, request, layout);
  }
  // The request edits the Cluster's spec, which git would then set back.
  if (JSON.stringify(claimGroupsIn(inGit.manifest)) === JSON.stringify(groups)) return {};
  const message = `The OpsRequest would change the size of ${describeRef(ref)}, which git also describes.`;
  return block('ops-drift', request, message, 'Raise the size in that manifest. That alone grows the volumes.');
}

function expanded(cluster: KubeObject, { componentName: name, volumeClaimTemplates }: VolumeExpansion): KubeObject {
  const isSharding = valueAt(cluster, ['spec', 'shardings', { name }]) !== undefined;
  const component = isSharding ? ['spec', 'shardings', { name }, 'template'] : ['spec', 'componentSpecs', { name }];
  return itemsOf(volumeClaimTemplates).reduce(
    (grown, { name, storage }) =>
      withValueAt(grown, [...component, 'volumeClaimTemplates', { name }, ...SIZE], storage),
    cluster,
  );
}
