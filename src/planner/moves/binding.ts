// A class may make a volume wherever its first pod is. So one pod asks for all of a member's new volumes, in a place that
// suits the member.

import { groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { jsonEqual } from '../../kube/json.js';
import { type Claim, isKind, Kinds, type Workload } from '../../kube/kinds.js';
import { keyOfObject, refOf } from '../../kube/object.js';
import { withValuesFrom } from '../../kube/path.js';
import { inAll, nodeAffinityFor, PLACEMENT, termsOfPod } from '../../kube/placement.js';
import { imagesOf, podTemplateOf } from '../../kube/pods.js';
import { templateClaimsAmong } from '../../kube/statefulsets.js';
import type { Facts } from '../facts/facts.js';
import type { Transfer, User } from '../facts/move.js';
import { orNone } from '../facts/or-none.js';
import { claimsOfEachPod, nodesReaching } from '../facts/placement.js';
import { gateOn } from '../procedure/gate-parts.js';
import { type SingleStep, step } from '../procedure/procedure.js';
import { bindingJobFor } from './copier.js';
import { type NewVolume, NOTHING_MOVED, REQUIRED_PROBE, watchOf } from './new-volume.js';
import { intactSources } from './sources.js';
import { jobRefOf } from './staged.js';
import { uses } from './users.js';

/** The transfers that give one pod its new volumes. */
export interface MemberTransfers {
  transfers: Transfer[];
  user?: User;
  ordinal?: number;
}

export function byMember(transfers: Transfer[], users: User[]): MemberTransfers[] {
  const placed = transfers.map((transfer) => {
    const user = users.find(({ inGit }) => uses(inGit?.manifest, refOf(transfer.to)));
    const [member] = user?.inGit ? templateClaimsAmong([transfer.to], user.inGit.manifest) : [];
    return { transfer, user, ordinal: member?.ordinal };
  });
  return [...groupBy(placed, ({ user, ordinal }) => `${user?.key} ${ordinal}`).values()].map((own) => ({
    ...own[0],
    transfers: own.map(({ transfer }) => transfer),
  }));
}

/** Undefined for a copy beside a pod that can stay where it is: the copy's own Jobs run on that node. */
export async function bindStep(
  facts: Facts,
  { transfers, user, ordinal }: MemberTransfers,
  fresh: NewVolume[],
): Promise<SingleStep | undefined> {
  const [[first], [{ copier }]] = [transfers as [Transfer], fresh as [NewVolume]];
  const owner: Workload | undefined = user?.inGit?.manifest ?? user?.current;
  const [spec, running] = [owner, user?.current ?? owner].map((one) => one && podTemplateOf(one)?.spec);
  const stays = jsonEqual(withValuesFrom({}, spec, PLACEMENT), withValuesFrom({}, running, PLACEMENT));
  if (copier.beside && stays && transfers.every(({ by }) => by === 'copy')) return undefined;

  const { namespace } = first.to.metadata;
  const others = orNone(await facts.reader.list(Kinds.Claim, namespace)).filter(
    (claim) => !transfers.some(({ to }) => keyOfObject(to) === keyOfObject(claim)),
  );
  const [staying = []] = owner ? claimsOfEachPod(owner, others, [ordinal ?? -1]) : [];
  const readFrom = transfers.flatMap(({ source, snapshot = source.claim }): Claim[] =>
    isKind(snapshot, Kinds.Claim) ? [snapshot] : [],
  );
  const required = inAll([termsOfPod(spec), await nodesReaching(facts, [...staying, ...readFrom])]);
  // The old place keeps the members as spread out as they were. It is only preferred, since its zone may be lost.
  const preferred = await nodesReaching(
    facts,
    transfers.map(({ source }) => source.claim),
  );
  const pod = {
    ...withValuesFrom(copier.pod, spec ?? copier.pod, [['tolerations']]),
    nodeSelector: undefined,
    affinity: { nodeAffinity: nodeAffinityFor(required, preferred) },
  };
  const staged = fresh.map((one) => one.staged.metadata.name);
  const [image] = [user?.current, owner].flatMap((one) => (one ? imagesOf(one) : []));
  const manifest = bindingJobFor(facts, { ...copier, pod, beside: stays ? copier.beside : undefined }, staged, image);
  const job = jobRefOf(copier.staged);
  const claims = { ...Kinds.Claim, namespace: job.namespace, names: staged };
  const watch = watchOf(first, copier);
  const wants = 'they exist, and one node reaches all the volumes of their pod';
  return step('bind', job, {
    title: `Have the new ${staged.length > 1 ? 'volumes' : 'volume'} for ${listOf(transfers.map(({ source }) => source.claim.metadata.name))} provisioned`,
    why: 'its PVCs must exist',
    guard: intactSources(transfers),
    action: { ...REQUIRED_PROBE, manifest },
    gate: gateOn(job, { type: 'provisioned' }, wants, { ...watch, queries: { ...watch.queries, claims } }),
    wayOut: NOTHING_MOVED,
  });
}
