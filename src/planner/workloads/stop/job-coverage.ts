// Which of a workload's claims its Jobs work on, and which an upgrade passes by.

import { distinct, groupBy } from '../../../base/grouping.js';
import { type Claim, isKind, Kinds, type Workload } from '../../../kube/kinds.js';
import { refOf } from '../../../kube/object.js';
import { mountedClaims } from '../../../kube/pods.js';
import { ordinalsOf, templateClaimsAmong } from '../../../kube/statefulsets.js';
import type { Gate } from '../../../plan/model.js';
import { skippedUpgradesOf } from '../../facts/jobs.js';
import { orNone } from '../../facts/or-none.js';
import { membersGate } from '../../procedure/gate-parts.js';
import { claimsUsedBy, type WorkloadFacts } from '../workload-facts.js';
import type { StoppedJob } from './stopped-jobs.js';

export interface CoveredClaim {
  claim: Claim;
  /** The ordinal of the claim's member, if the claim is from a template. */
  ordinal?: number;
  /** The names of the Jobs that mount the claim, in this plan or earlier in this hold. */
  mountedBy: string[];
  /** The names of the Jobs that have upgraded the other members' claims and not this one, now or earlier. */
  skippedBy: string[];
  /** A member that is not running on the claim now will be. */
  startsMember: boolean;
}

export interface JobCoverage {
  claims: CoveredClaim[];
  /** The gate that a StatefulSet whose claims a Job works on has gained no member since the plan. */
  members?: Gate;
}

export function coverageOf(facts: WorkloadFacts, stops: boolean): JobCoverage {
  const { workload, current, jobs } = facts;
  const set = current ?? workload.manifest;
  const wanted = ordinalsOf(facts.afterwards);
  const running = new Set(current && !stops ? ordinalsOf(current) : []);
  const starting = new Set(isKind(set, Kinds.StatefulSet) ? wanted.filter((ordinal) => !running.has(ordinal)) : []);
  const atWork = jobs.filter(({ job, objects }) => objects.length > 0 && job.ref.namespace === workload.ref.namespace);
  if (atWork.length === 0 && starting.size === 0) return { claims: [] };

  const existing: Claim[] = claimsUsedBy(set, orNone(facts.claims));
  const members = new Map(templateClaimsAmong(existing, set).map((member) => [member.claim, member]));
  const mounts = groupBy(atWork, ({ objects }) => distinct(objects.flatMap(({ manifest }) => mountedClaims(manifest))));
  const jobsOn = ({ metadata }: Claim): StoppedJob[] => mounts.get(metadata.name) ?? [];
  // A Job is an upgrade of a template's claims if it mounts one of them while the workload's images change.
  const upgradesOf = new Map<string | undefined, string[]>();
  for (const [template, own] of groupBy(members.values(), ({ template }) => template)) {
    const upgrades = own.flatMap(({ claim }) => jobsOn(claim)).filter(({ stopped }) => stopped[workload.key]?.length);
    upgradesOf.set(template, distinct(upgrades.map(({ job }) => job.ref.name)));
  }

  const claims = existing.map((claim): CoveredClaim => {
    const member = members.get(claim);
    const mountedBy = jobsOn(claim).map(({ job }) => job.ref.name);
    const passedBy = [...skippedUpgradesOf(claim), ...(upgradesOf.get(member?.template) ?? [])];
    const startsMember = member !== undefined && starting.has(member.ordinal);
    const skippedBy = mountedBy.length > 0 ? [] : distinct(passedBy);
    return { claim, ordinal: member?.ordinal, mountedBy, skippedBy, startsMember };
  });
  return { claims, members: current && noMemberMissed(current, claims) };
}

function noMemberMissed(current: Workload, claims: CoveredClaim[]): Gate | undefined {
  const ofMembers = claims.filter(({ ordinal }) => ordinal !== undefined);
  if (ofMembers.every(({ mountedBy }) => mountedBy.length === 0)) return undefined;
  const live = new Set<number | undefined>(ordinalsOf(current));
  const unused = ofMembers.filter((one) => one.skippedBy.length > 0 && !one.startsMember && !live.has(one.ordinal));
  const namesOf = (some: CoveredClaim[]): string[] => some.map(({ claim }) => claim.metadata.name);
  const names = { known: namesOf(ofMembers), unused: namesOf(unused) };
  return membersGate(refOf(current), names, 'no member that its Jobs would miss');
}
