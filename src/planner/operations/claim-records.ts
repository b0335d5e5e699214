// What a sequence keeps beside the data itself: a snapshot before a Job, and a receipt after it.
import { type Claim, Kinds } from '../../kube/kinds.js';
import { Annotation, RECEIPT_PREFIX, shortened } from '../../kube/marks.js';
import { describeRef, keyOf, refOf } from '../../kube/object.js';
import type { Step } from '../../plan/model.js';
import type { Desired } from '../desired.js';
import { gateOn } from '../gate-parts.js';
import { claimsOf } from '../storage.js';
import { orNone, Unreadable } from '../world.js';
import type { Sequence } from './sequence.js';

const RECEIPT = 'v1 succeeded';

async function boundClaims({ context, current, workload }: Sequence): Promise<Claim[]> {
  const claims = orNone(await claimsOf(context, current ?? workload.manifest));
  return claims.filter((claim: Claim) => claim.status?.phase === 'Bound');
}

/** Workloads that stop for one Job may share a claim, and then share its step. */
function existingStep({ context }: Sequence, id: string): Step | undefined {
  return context.draft.steps.find((step) => step.id === id);
}

export async function takeSnapshots(sequence: Sequence, job: Desired): Promise<void> {
  const { catalog, draft, world } = sequence.context;
  const wanted = job.directives.snapshot ?? sequence.workload.directives.snapshot;
  if (!wanted) return;
  if (!catalog.isServed(Kinds.Snapshot)) {
    draft.block(
      'no-snapshots',
      job,
      `${Annotation.snapshot} needs VolumeSnapshots, which this cluster does not serve.`,
      "Install your storage driver's snapshot controller, or remove the annotation.",
    );
    return;
  }
  const steps: Step[] = [];
  for (const claim of await boundClaims(sequence)) {
    const { namespace, name: claimName } = claim.metadata;
    const ref = { ...Kinds.Snapshot, namespace, name: shortened(`${claimName}-before-${job.ref.name}`, 253) };
    const existing = await world.get(ref);
    if (existing instanceof Unreadable || (existing && !sequence.hold)) {
      const cause =
        existing instanceof Unreadable
          ? `cannot be read: ${existing.reason}`
          : 'exists from an earlier time, and may lack recent writes';
      draft.block(
        'snapshot-exists',
        job,
        `${describeRef(ref)} ${cause}.`,
        'Delete that snapshot, or give the Job a new name.',
      );
    }
    const spec = { volumeSnapshotClassName: wanted.className, source: { persistentVolumeClaimName: claimName } };
    const manifest = { ...Kinds.Snapshot, metadata: { namespace, name: ref.name }, spec };
    const gate = gateOn(ref, { type: 'cel', ready: 'status.readyToUse == true' }, 'ready to use', {
      essential: true,
      timeoutSeconds: job.directives.timeoutSeconds,
    });
    const action = existing ? undefined : { type: 'create' as const, manifest, generated: true };
    steps.push(
      existingStep(sequence, `snapshot ${keyOf(ref)}`) ??
        draft.step('snapshot', ref, { title: `Snapshot ${describeRef(refOf(claim))} as ${ref.name}`, action, gate }),
    );
  }
  sequence.append(steps, 'nothing may be writing');
}

/** These outlive the target's state, so that not even its loss makes a Job run twice on the same data. */
export async function leaveReceipts(sequence: Sequence, jobs: Desired[]): Promise<void> {
  const { draft } = sequence.context;
  const steps = (await boundClaims(sequence)).flatMap((claim) => {
    const missing = jobs
      .map((job) => RECEIPT_PREFIX + job.ref.name)
      .filter((name) => !claim.metadata.annotations?.[name]);
    if (missing.length === 0) return [];
    const ref = refOf(claim);
    const patch = { metadata: { annotations: Object.fromEntries(missing.map((name) => [name, RECEIPT])) } };
    const action = { type: 'patch' as const, uid: claim.metadata.uid, patch };
    return (
      existingStep(sequence, `mark ${keyOf(ref)}`) ??
      draft.step('mark', ref, { title: `Leave the receipt on ${describeRef(ref)}`, action })
    );
  });
  sequence.append(steps, 'the Job must have succeeded');
}
