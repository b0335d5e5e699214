// The steps that move a volume. A volume is held from its Retain until it is bound or kept, and a claim from its delete
// until the move is settled.

import { listOf } from '../../base/wording.js';
import { type Claim, Kinds } from '../../kube/kinds.js';
import { BINDING, KEPT_BY, SPARED_BY } from '../../kube/marks.js';
import { describeRef, keyOf, type ObjectRef, refOf } from '../../kube/object.js';
import type { Path } from '../../kube/path.js';
import type { Entry, Gate } from '../../plan/model.js';
import { finishBinding } from '../procedure/binding.js';
import { allOf, allOfAny, gateOn } from '../procedure/gate-parts.js';
import { inOrder, type Procedure, type SingleStep, type StepOptions, step } from '../procedure/procedure.js';
import {
  claimGoneGate,
  type Dispose,
  FINISH_MOVE,
  IS_BOUND,
  ownVolumeGate,
  type Rebind,
  retained,
  type Spare,
  type Unretain,
  type Volume,
  type VolumeProcedure,
} from '../procedure/volumes.js';
import { type Draft, draft, holdEntry, releaseEntry } from './draft.js';

const POLICY: Path = ['spec', 'persistentVolumeReclaimPolicy'];
const RETAIN = { spec: { persistentVolumeReclaimPolicy: 'Retain' } };

export function stepsOnVolume(procedure: VolumeProcedure): Procedure | undefined {
  switch (procedure.do) {
    case 'retain': {
      const { volume, gate, wayOut, marks } = procedure;
      const title = `Set ${volume.name} to Retain, so that it outlives its PVC`;
      const action = {
        type: 'patch' as const,
        patch: marks ? { ...RETAIN, metadata: { annotations: marks } } : RETAIN,
      };
      const retain = step('retain', volume.ref, { title, why: 'it must be bound', action, gate, wayOut });
      return draft(retain, { volumeOf: volume.volumeOf, before: [holdEntry()] });
    }
    case 'present': {
      const { ref, name, volumeOf } = procedure.volume;
      const gate = gateOn(ref, { type: 'present' }, 'nobody has deleted it', { essential: true });
      const wayOut = 'No data has moved. Plan again, and the plan says what can be done.';
      return draft(step('present', ref, { bookkeeping: true, title: `Check ${name}`, gate, wayOut }), { volumeOf });
    }
    case 'rebind':
      return rebind(procedure);
    case 'settle': {
      const { arrivals, claims, undone, owed } = procedure;
      const title = `Record that the data is in ${listOf(arrivals.map(({ metadata }) => metadata.name))}`;
      const settle = step('settle', refOf(arrivals[0]), { bookkeeping: true, title, why: 'every PVC has its volume' });
      const forgotten = undone.map((key): Entry => ({ type: 'forget', key }));
      return draft(settle, { before: [...claims.map(releaseEntry), ...forgotten, ...owed] });
    }
    case 'unretain':
      return unretain(procedure);
    case 'dispose':
      return dispose(procedure);
    case 'spare':
      return spare(procedure);
  }
}

/** The hold on a new volume's temporary claim ends with the volume's. */
function endingHold({ ref, volumeOf }: Volume, last: SingleStep): Draft {
  return draft(last, { volumeOf, after: [ref, ...(volumeOf ? [volumeOf] : [])].map(keyOf).map(releaseEntry) });
}

/** For as long as the old claim is there, a copy may have to be made again. So the copy's own claim goes second. */
function rebind({ volume, to, from, enablers }: Rebind): Procedure | undefined {
  if (!from) return handOn(volume, to, '-again');
  // Each volume is named by the hold of one claim, the last that had it.
  const earlier = keyOf(from.heldAs) === keyOf(from.claim) ? [] : [releaseEntry(keyOf(from.heldAs))];
  const creation = handOn(volume, to, '');
  return inOrder([
    unclaim(from, [holdEntry({ movesTo: refOf(to) }), ...earlier]),
    volume.volumeOf && unclaim({ claim: volume.volumeOf, volume }, [holdEntry()]),
    creation && { ...creation, after: enablers },
  ]);
}

function unclaim(
  { claim, uid, volume, guard }: { claim: ObjectRef; uid?: string; volume: Volume; guard?: Gate },
  before: Entry[],
): Draft {
  const removal = step('unclaim', claim, {
    title: `Delete ${describeRef(claim)}, keeping its volume`,
    why: 'nothing is left that could fail',
    guard: allOf([retained(volume), guard]),
    action: { type: 'delete', uid, propagation: 'Background' },
    gate: claimGoneGate(claim),
    wayOut: FINISH_MOVE,
  });
  return draft(removal, { volumeOf: volume.volumeOf, before });
}

/** The volume is reserved for its next claim: with its claimRef cleared, any pending claim could take it. */
function handOn(volume: Volume, claim: Claim, again: '' | '-again'): Procedure | undefined {
  const { ref, name, volumeOf } = volume;
  const to = refOf(claim);
  const claimRef = { ...Kinds.Claim, namespace: to.namespace, name: to.name, uid: null, resourceVersion: null };
  const metadata = { ...claim.metadata, annotations: { ...claim.metadata.annotations, [BINDING]: 'true' } };
  const manifest = { ...claim, metadata, spec: { ...claim.spec, volumeName: ref.name } };
  const volumeIs = (ready: string, wants: string): Gate =>
    gateOn(ref, { type: 'cel', ready }, wants, { essential: true });
  const steps = [
    step(`reserve${again}`, ref, {
      title: `Reserve ${name} for ${describeRef(to)}`,
      why: 'its PVC must be gone',
      action: { type: 'patch', patch: { spec: { claimRef } } },
      // A claim that comes before the controller has seen this is not looked at again for a quarter of a minute.
      gate: volumeIs("status.phase == 'Available'", 'the volume is available'),
      wayOut: FINISH_MOVE,
    }),
    step(`claim${again}`, to, {
      title: `Create ${describeRef(to)} on that volume`,
      why: 'no other PVC can take it',
      action: { type: 'create', manifest, generated: true },
      gate: volumeIs(IS_BOUND, 'the PVC is bound to the volume'),
      wayOut: FINISH_MOVE,
    }),
    finishBinding(`bind${again}`, to, volume),
  ];
  return inOrder(steps.map((one) => draft(one, { volumeOf })));
}

/** Under Delete, a volume that no claim holds is destroyed at once. */
function unretain({ verb, volume, ifHeld, postponedUnless }: Unretain): Draft {
  const patch = { metadata: { labels: { [KEPT_BY]: null, [SPARED_BY]: null } } };
  const restore = step(verb, volume.ref, {
    bookkeeping: true,
    title: `Give ${volume.name} its reclaim policy back`,
    why: 'the move is on record',
    ifHeld,
    // A volume that someone has deleted stays at Retain, which is all that keeps its data.
    postponedUnless: allOfAny([postponedUnless, gateOn(volume.ref, { type: 'exists' }, 'the volume is not deleted')]),
    guard: gateOn(volume.ref, { type: 'cel', ready: IS_BOUND }, 'the PVC is bound', { essential: true }),
    action: { type: 'patch', patch, fromHold: [POLICY] },
  });
  return endingHold(volume, restore);
}

/** A volume that is given up is tied to its temporary claim again, and goes with that. */
function dispose({ verb, volume, owner, record = {} }: Dispose): Procedure | undefined {
  const options: StepOptions =
    verb === 'give-up'
      ? {
          title: `Give up ${volume.name}, which holds only an unused copy`,
          action: { type: 'patch', patch: {}, fromHold: [POLICY, ['spec', 'claimRef']], ifPresent: true },
        }
      : {
          bookkeeping: true,
          title: `Label ${volume.name} as kept`,
          action: {
            type: 'patch',
            patch: { metadata: { labels: { [KEPT_BY]: owner }, annotations: record } },
            record: { moment: true },
            ifPresent: true,
          },
        };
  const doneIf = gateOn(volume.ref, { type: 'cel', ready: `'${SPARED_BY}' in metadata.labels` }, 'it is spared');
  return inOrder([
    spare({ do: 'spare', verb: `${verb}-spare`, volume, owner }),
    endingHold(volume, step(verb, volume.ref, { ...options, doneIf })),
  ]);
}

function spare({ verb, volume, owner, pods, onlyCopyOf }: Spare): Draft {
  const { ref, name, volumeOf } = volume;
  const labels = { [KEPT_BY]: null, [SPARED_BY]: owner };
  const action = { type: 'patch' as const, patch: { ...RETAIN, metadata: { labels } }, ifPresent: true };
  if (onlyCopyOf) {
    const title = `Spare ${name}, which may have the only copy of ${onlyCopyOf}`;
    return endingHold(volume, step(verb, ref, { title, action }));
  }
  const [title, doneIf] = [`Spare ${name}, if it has data that is not its own`, ownVolumeGate(volume, pods)];
  return draft(step(verb, ref, { bookkeeping: true, title, doneIf, action }), { volumeOf });
}
