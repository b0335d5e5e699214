// Claim templates are immutable, so the set is deleted without its pods, and created again around them.
import type { JsonObject } from '../../kube/json.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import type { KubeObject } from '../../kube/object.js';
import { describePath, startsWith, valueAt } from '../../kube/path.js';
import { listOf } from '../../kube/wording.js';
import { hiddenPathsOf } from '../../plan/secrets.js';
import { selectedBy } from '../gate-for.js';
import { gateOn } from '../gate-parts.js';
import { CLAIM_TEMPLATES } from './growth.js';
import type { Sequence } from './sequence.js';

const FINISH = 'Apply again. The set is recreated from its hold, and its pods run on meanwhile.';

/** `resized`: git changes only the sizes in its claim templates. */
export function recreateIfNeeded(sequence: Sequence, resized: boolean): void {
  const { context, workload, live, current, hold, name } = sequence;
  const { ref, manifest } = workload;
  if (!current) return;
  const isMissing = current !== live;
  if (resized || isMissing) {
    requireSecretValues(sequence, current);
    const remove =
      live &&
      sequence.addHolding(
        'orphan',
        {
          title: `Delete ${name}, leaving its pods running`,
          action: { type: 'delete', uid: live.metadata.uid ?? '', propagation: 'Orphan' },
          gate: gateOn(ref, { type: 'gone' }, 'gone, with its pods and claims released', { essential: true }),
          wayOut: FINISH,
        },
        'its claims grow first',
      );

    // Its held copy may be from before it was stopped, and must not start on data that a Job has touched.
    const staysStopped = isMissing && hold?.jobs.some((job) => context.ledger.receipts.has(job));
    const policy = isKind(ref, Kinds.StatefulSet)
      ? { persistentVolumeClaimRetentionPolicy: { whenScaled: 'Retain' } }
      : {};
    const spec: JsonObject = {
      ...(resized && { volumeClaimTemplates: valueAt(manifest, CLAIM_TEMPLATES) }),
      ...(staysStopped && { replicas: 0, ...policy }),
    };
    const title = `Recreate ${name} as it was${resized ? ', with the new claim size' : ''}`;
    const create = sequence.add(
      'recreate',
      { title, action: { type: 'create', overlay: { spec } }, wayOut: FINISH },
      'the old one must be gone',
    );
    if (remove?.action?.type === 'delete') remove.action.replacedBy = create.id;
    if (staysStopped) sequence.isStopped = true;
  } else if (!hold || hold.object.metadata.uid === current.metadata.uid) {
    return;
  }

  // Without its old field ownership, the next apply would drop what others had set, and so restart the pods.
  const queries = { pods: selectedBy(current), claims: { ...Kinds.Claim, namespace: ref.namespace } };
  sequence.add(
    'readopt',
    {
      title: `Give ${name} its field ownership back`,
      action: { type: 'patch', patch: {}, fromHold: [['metadata', 'managedFields']] },
      gate: isKind(ref, Kinds.StatefulSet)
        ? gateOn(ref, { type: 'adopted' }, 'its pods and claims adopted by the new set', { queries, essential: true })
        : undefined,
    },
    'it must exist',
  );
}

/** A hold stores no secret value, so each must come from git again. */
function requireSecretValues({ context, workload }: Sequence, current: KubeObject): void {
  const lost = hiddenPathsOf(current).filter(
    (path) => valueAt(current, path) !== undefined && !workload.secretPaths.some((kept) => startsWith(path, kept)),
  );
  if (lost.length === 0) return;
  const message = `It must be recreated as it is, but git no longer has the secret value of ${listOf(lost.map(describePath))}.`;
  context.draft.block('secret-moved', workload, message, 'Apply the new claim size first, and that change after it.');
}
