// The safeguards for a database whose data no PVC has.

import { isKind, Kinds, type Workload } from '../../kube/kinds.js';
import { refOf } from '../../kube/object.js';
import { belongsTo, hasNeverStarted, startsPods } from '../../kube/pods.js';
import { ordinalsOf } from '../../kube/statefulsets.js';
import { readReceipt, receiptOf } from '../../plan/receipts.js';
import { changesPodTemplate } from '../compare/compare.js';
import type { DataMaps } from '../data/data-maps.js';
import { mayBeCache } from '../data/databases.js';
import {
  dataFolderOf,
  holdsDataFolder,
  type InlineData,
  inlineDataOf,
  inlineMapsOf,
  lastingDataOf,
  lasts,
  sharedFolderOf,
} from '../data/inline-data.js';
import { mountsOf } from '../data/mounts.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, getsNewPods, subjectFor } from '../facts/facts.js';
import {
  combine,
  combineAll,
  consequence,
  fate,
  type ObjectPlan,
  type Remarks,
  risk,
} from '../procedure/object-plan.js';
import { listClaimFates } from './claim-fates.js';
import { checkDatabasePasswords } from './credentials.js';
import { checkStrandedData } from './stranded-data.js';
import { checkTakenOverData } from './taken-over-data.js';
import { checkWriters } from './writers.js';

const AS_FOR_CLAIMS = [checkStrandedData, listClaimFates, checkTakenOverData, checkDatabasePasswords, checkWriters];

export async function checkLastingInlineData(facts: Facts, maps: DataMaps): Promise<Remarks> {
  const inline = { ...maps, ...inlineMapsOf(maps, facts.imageRules), unreadClaims: new Map() };
  if (inline.before.uses.length === 0) return {};
  return combineAll(await Promise.all(AS_FOR_CLAIMS.map((policy) => policy(facts, inline))));
}

/** Such a folder has no record, so once its workload has gone, only the target's state shows that it has data. */
export function checkReturnsToInlineData(facts: Facts, { before, after }: DataMaps): ObjectPlan {
  const { changes, desired, state, imageRules, isRollback } = facts;
  const returns = [...changes].map(([key, { action }]) => {
    const one = action === 'create' && !state.holds.has(key) ? desired.get(key) : undefined;
    const data = one ? lastingDataOf(one.manifest, imageRules) : [];
    const known = data.map((its) => readReceipt(state, 'folder', dataFolderOf(its))).find(Boolean);
    if (!data[0] || !(known || isRollback || [...state.receipts.values()].some(({ stopped }) => stopped?.[key])))
      return undefined;
    const isTakenOver = [...before.objects.values()].some((user) =>
      sharedFolderOf(user, lastingDataOf(user, imageRules).length > 0 ? data : [], imageRules),
    );
    const last = known ? `, which ${known.image} last had` : '';
    const message = `The database comes back to its data on the ${data[0].volume.type} volume ${data[0].volume.name}${last}. Nothing shows that this version and password open it.`;
    return !isTakenOver && risk('unexamined', one, message, 'Check both by hand.');
  });
  const left = [...changes.keys()].flatMap((key) => {
    const [was, is] = [before, after].map(({ objects }) => objects.get(key));
    const kept = is ? lastingDataOf(is, imageRules).map(dataFolderOf) : [];
    return (was ? lastingDataOf(was, imageRules) : []).filter((one) => !kept.includes(dataFolderOf(one)));
  });
  const entries = left.map((one) =>
    receiptOf({ is: 'folder', key: dataFolderOf(one), image: one.mount.container.image ?? '' }, 'declared'),
  );
  return combine(...returns, { entries });
}

/** An emptyDir goes with its pod. */
export async function checkPassingData(facts: Facts, { before, after }: DataMaps): Promise<Remarks> {
  const losses = [...facts.changes.keys()].map(async (key) => {
    const [was, is] = [before.objects.get(key), after.objects.get(key)];
    const passing = was ? inlineDataOf(was, facts.imageRules, before.get).filter((one) => !lasts(one)) : [];
    if (!was || passing.length === 0 || !(await mayHaveRun(facts, was))) return [];
    return passing.map((data) => {
      const isReplaced = is !== undefined && isOnAnotherVolume(facts, after, is, data);
      const cause = isReplaced ? 'gets another volume there' : whyEmptied(facts, key, was, is);
      return cause && (isReplaced || !mayBeCache(data.mount.container)) ? report(facts, was, data, cause) : {};
    });
  });
  return combineAll((await Promise.all(losses)).flat());
}

async function mayHaveRun({ reader }: Facts, workload: Workload): Promise<boolean> {
  if (workload.status?.readyReplicas) return true;
  const pods = await reader.list(Kinds.Pod, workload.metadata.namespace);
  return pods instanceof Unreadable || pods.some((pod) => belongsTo(pod, refOf(workload)) && !hasNeverStarted(pod));
}

function isOnAnotherVolume(
  { imageRules }: Facts,
  after: DataMaps['after'],
  is: Workload,
  { mount }: InlineData,
): boolean {
  const passing = inlineDataOf(is, imageRules, after.get).filter((one) => !lasts(one));
  return (
    !passing.some((one) => one.mount.path === mount.path) &&
    mountsOf(is, after.get, imageRules).some(
      (one) => holdsDataFolder(one) && !passing.some(({ volume }) => volume.name === one.volume),
    )
  );
}

/** A StatefulSet's members restart one at a time, and can fill each other again. */
function whyEmptied(facts: Facts, key: string, was: Workload, is: Workload | undefined): string | undefined {
  const { isStopped, replaces } = facts.outcomes.get(key) ?? {};
  if (!is || replaces) return 'is deleted';
  if (isStopped || !startsPods(is)) return 'is stopped';
  const change = facts.changes.get(key);
  const hasPeers = isKind(is, Kinds.StatefulSet) && [was, is].every((set) => ordinalsOf(set).length > 1);
  return change && changesPodTemplate(change) && getsNewPods(facts, is) && !hasPeers ? 'gets new pods' : undefined;
}

function report(facts: Facts, user: Workload, { volume, mount }: InlineData, cause: string): Remarks {
  const subject = subjectFor(facts, user);
  const what = `its data in ${mount.path}, on the ${volume.type} volume ${volume.name}`;
  const message = `The workload ${cause}, which destroys ${what}: that lasts only as long as its pod.`;
  return combine(
    risk('data-loss', subject, message, 'Dump the data first, and load it again afterwards. On a PVC, it would last.'),
    consequence('destroy', subject.ref, `loses ${what}`),
    fate('destroyed', user, `the ${volume.type} volume ${volume.name} goes with its pod`),
  );
}
