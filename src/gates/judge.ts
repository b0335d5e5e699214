import type { KubeObject } from '../kube/object.js';
import type { Check, Gate } from '../plan/model.js';
import { judgeAdopted } from './adopted.js';
import { judgeAvailable, judgeEstablished } from './api-extension.js';
import { judgeCel } from './cel.js';
import { judgeClaimGroups } from './claim-groups.js';
import { judgeBound, judgeClaims } from './claims.js';
import { judgeConditions } from './conditions.js';
import { judgeDeletesOnly } from './deletes-only.js';
import { judgeDependentsGone, judgeGone, judgePresent } from './gone.js';
import { judgeIntact, judgeRetained } from './intact.js';
import { judgeJob, judgeRan, judgeUnstarted } from './job.js';
import { judgeMember, judgePeers } from './member.js';
import { judgeMembers } from './members.js';
import { describeDeletion, found, type Observation, suspect, unanswered, unobserved } from './observation.js';
import { judgeOnly } from './only.js';
import { judgeOwnVolume, judgeUnshared } from './own-volume.js';
import { judgePlaced, judgeProvisioned } from './placed.js';
import { judgePod } from './pod.js';
import { judgePodsGone } from './pods-gone.js';
import { judgeProfile } from './profile.js';
import { judgePulled } from './pulled.js';
import { judgeArrived, judgeReconciler } from './reconciler.js';
import { judgeRollout } from './rollout.js';
import { judgeAddress, judgeEndpoints, judgeServing } from './service.js';
import { judgeCut, judgeSnapshot } from './snapshot.js';
import { judgeTemplateObserved } from './template-observed.js';
import { judgeTurn } from './turn.js';
import { judgeUndegraded } from './undegraded.js';
import { judgeUnneeded } from './unneeded.js';
import { type Observed, open, type Verdict, waiting } from './verdict.js';

/** Whether a gate is open, given what its queries found and how long it has been watched. It never throws. */
export function judge(gate: Gate, observed: Observed, elapsedSeconds: number): Verdict {
  return judgeSafely(gate.check, { queries: gate.queries, observed, elapsedSeconds });
}

/** What closes a guard that has been open, if anything does. */
export function breachOf({ check, queries }: Gate, observed: Observed): Verdict | undefined {
  const verdict = judgeSafely(check, { queries, observed, elapsedSeconds: 0, hasOpened: true });
  return verdict.state === 'open' ? undefined : verdict;
}

function judgeSafely(check: Check, observation: Observation): Verdict {
  try {
    const verdict = judgeCheck(check, observation);
    return { ...verdict, sees: verdict.sees.replace(/\s+/g, ' ').trim() || 'not ready' };
  } catch (error) {
    // A status can hold anything, and what cannot be understood must not open a gate.
    return waiting(`its state has an unexpected shape (${error instanceof Error ? error.message : error})`);
  }
}

function judgeCheck(check: Check, observation: Observation): Verdict {
  const each = (rule: (object: KubeObject, observation: Observation) => Verdict): Verdict =>
    judgeExpected(observation, (object) => rule(object, observation));
  switch (check.type) {
    case 'exists':
      return each(() => open('exists'));
    case 'observed':
      return each((object) => unobserved(object) ?? open('seen by the controller'));
    case 'template-observed':
      return each(judgeTemplateObserved);
    case 'pulled':
      return judgePulled(observation);
    case 'placed':
      return unanswered(observation) ?? judgePlaced(observation);
    case 'provisioned':
      return unanswered(observation) ?? judgeProvisioned(observation);
    case 'present':
      return unanswered(observation) ?? judgePresent(observation);
    case 'cut':
      return each(judgeCut);
    case 'intact':
      return unanswered(observation) ?? judgeIntact(check, observation);
    case 'undegraded':
      return unanswered(observation) ?? judgeUndegraded(check, observation);
    case 'own-volume':
      return unanswered(observation) ?? judgeOwnVolume(observation);
    case 'retained':
      return judgeRetained(observation);
    case 'unshared':
      return unanswered(observation) ?? judgeUnshared(observation, check);
    case 'snapshot':
      return each(judgeSnapshot);
    case 'members':
      return unanswered(observation) ?? judgeMembers(check, observation);
    case 'member':
      return unanswered(observation) ?? each((set) => judgeMember(set, check, observation));
    case 'turn':
      return unanswered(observation) ?? each((set) => judgeTurn(set, check, observation));
    case 'peers-ready':
      return unanswered(observation) ?? judgePeers(check, observation);
    case 'rollout':
      return each(judgeRollout);
    case 'pod':
      return each(judgePod);
    case 'job':
      return each(judgeJob);
    case 'ran':
      return unanswered(observation) ?? judgeRan(observation);
    case 'unstarted':
      return unanswered(observation) ?? judgeUnstarted(observation);
    case 'bound':
      return each(judgeBound);
    case 'address':
      return each(judgeAddress);
    case 'endpoints':
      return each(judgeEndpoints);
    case 'serving':
      return judgeServing(observation);
    case 'established':
      return each(judgeEstablished);
    case 'available':
      return each(judgeAvailable);
    case 'conditions':
      return each((object) => judgeConditions(object, check, observation.elapsedSeconds));
    case 'cel':
      return each((object) => judgeCel(object, check));
    case 'profile':
      if (check.orGone && observation.observed.self?.every(({ metadata }) => metadata.deletionTimestamp))
        return open('gone');
      return each((object) => judgeProfile(object, check, observation));
    case 'claim-groups':
      return unanswered(observation) ?? judgeClaimGroups(check, observation);
    case 'claims':
      return judgeClaims(check, observation);
    case 'adopted':
      return unanswered(observation) ?? each(judgeAdopted);
    case 'gone':
      return unanswered(observation) ?? judgeGone(check, observation);
    case 'dependents-gone':
      return unanswered(observation) ?? judgeDependentsGone(check, observation);
    case 'pods-gone':
      return unanswered(observation) ?? judgePodsGone(check, observation);
    case 'only':
      return unanswered(observation) ?? judgeOnly(check, observation);
    case 'deletes-only':
      return unanswered(observation) ?? judgeDeletesOnly(check, observation);
    case 'unneeded':
      return unanswered(observation) ?? judgeUnneeded(check, observation);
    case 'arrived':
      return each((object) => judgeArrived(object, check, observation));
    case 'reconciler':
      return unanswered(observation) ?? judgeReconciler(check, observation);
    case 'all': {
      const verdicts = check.checks.map((part) => judgeCheck(part, observation));
      // A failure of what an object was before its reconciler came says nothing.
      const awaited = verdicts.find(({ state }, index) => check.checks[index]?.type === 'arrived' && state !== 'open');
      return awaited ?? allOf(verdicts);
    }
  }
}

/** Judges each object that `self` expects. One that is missing, or on its way out, is never ready. */
function judgeExpected(observation: Observation, rule: (object: KubeObject) => Verdict): Verdict {
  const { kind = 'object', names: expected } = observation.queries.self ?? {};
  const objects = new Map(found(observation, 'self').map((object) => [object.metadata.name, object]));
  const names = expected ?? [...objects.keys()];
  if (names.length === 0) return waiting(`no ${kind} was found`);
  return allOf(
    names.map((name) => {
      const object = objects.get(name);
      if (!object) return waiting(`${kind}/${name} does not exist`);
      if (object.metadata.deletionTimestamp) {
        return waiting(`${kind}/${name} ${describeDeletion(object)}`, suspect(object));
      }
      const verdict = rule(object);
      return names.length > 1 ? { ...verdict, sees: `${name}: ${verdict.sees}` } : verdict;
    }),
  );
}

function allOf(verdicts: Verdict[]): Verdict {
  if (verdicts.length === 1) return verdicts[0] as Verdict;
  const failure = verdicts.find(({ state }) => state === 'failed');
  if (failure) return failure;
  const wait = verdicts.find(({ state }) => state === 'waiting');
  const code = verdicts.find((verdict) => verdict.code)?.code;
  if (!wait) return { ...open([...new Set(verdicts.flatMap(({ sees }) => sees || []))].join('; ')), code };
  const rechecks = verdicts.flatMap(({ recheckAtSeconds }) => recheckAtSeconds ?? []);
  return rechecks.length > 0 ? { ...wait, recheckAtSeconds: Math.min(...rechecks) } : wait;
}
