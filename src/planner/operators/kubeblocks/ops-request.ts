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
import { claimGroupsIn, type KubeBlocksCluster, membersOf } from '../../facts/kubeblocks-claims.js';
import { profileGate } from '../../facts/profiles.js';
import { giveTtl } from '../../objects/job.js';
import { runOf } from '../../objects/job-status.js';
import { isReceiptOf, rehashReceipt } from '../../objects/spec-hash.js';
import { describeChange, describeCreation, writeOf } from '../../objects/write.js';
import { block, combine, consequence, type ObjectPlan, operation, risk, warn } from '../../procedure/object-plan.js';
import { inOrder, type Once, sideBySide, step } from '../../procedure/procedure.js';
import { planOperatorGrowth } from '../operator-storage.js';

interface OpsRequest extends KubeObject {
  spec?: {
    clusterName?: string;
    volumeExpansion?: { componentName: string; volumeClaimTemplates?: { name: string; storage: string }[] }[];
  };
}

const TTLS = ['ttlSecondsAfterSucceed', 'ttlSecondsAfterUnsuccessfulCompletion'];
const ANEW = 'An OpsRequest cannot run twice. Give it a new name.';

export async function planOpsRequest(facts: Facts, desired: Desired, profile: Profile): Promise<ObjectPlan> {
  const { ref, key, manifest, annotations } = desired;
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

  const once: Once<Gate> = {
    do: 'once',
    verb: 'run',
    object: ref,
    title: `Wait for ${describeRef(ref)}`,
    why: 'it must exist',
    done: {
      ...profileGate(profile, manifest),
      essential: ttls.length > 0 || undefined,
      timeoutSeconds: annotations.timeoutSeconds,
    },
    task: runOf(desired),
    wayOut: ANEW,
  };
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
    // Both are watched at once, so that a request which fails does not wait for its claims.
    { ...growth, procedure: sideBySide([inOrder([once, expire]), growth.procedure]) },
    growth.procedure && { procedure: finish },
  );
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
  if (!live)
    return combine(
      await describeCreation(facts, desired),
      consequence('run', ref, 'runs once'),
      write('create', 'Create'),
    );
  if (facts.state.inventory.has(key)) return {};
  return combine(describeChange(facts, desired, await compare(facts, desired, live)), write('apply', 'Adopt'));
}

async function planExpansion(facts: Facts, request: Desired): Promise<ObjectPlan> {
  const { desired, reader, catalog } = facts;
  const { spec } = request.manifest as OpsRequest;
  const expansions = itemsOf(spec?.volumeExpansion);
  const kind = catalog.named('Cluster').find(({ apiVersion }) => apiVersion.startsWith('apps.kubeblocks.io/'));
  if (expansions.length === 0 || !kind) return {};
  const ref = {
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    namespace: request.ref.namespace,
    name: String(spec?.clusterName),
  };
  const live = await reader.get(ref);
  if (!live || live instanceof Unreadable) {
    return block(
      'unknown-reference',
      request,
      `The OpsRequest expands the volumes of ${describeRef(ref)}, which ${live ? `cannot be read: ${live.reason}` : 'does not exist yet'}.`,
      'For a new Cluster, give the size in its own manifest.',
    );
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
    if (isSame) return {};
    return block(
      'ops-drift',
      request,
      `The OpsRequest would change the size of ${describeRef(ref)}, which git also describes.`,
      'Raise the size in that manifest. That alone grows the volumes.',
    );
  }
  return planOperatorGrowth(facts, request, {
    groups,
    before: claimGroupsIn(live),
    clusters: membersOf(live),
    grownBy: 'gateplan',
  });
}
