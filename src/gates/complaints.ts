// The words besides Ready in which controllers say that an object does not work, or not yet.

import { type Condition, conditionOf, itemsOf } from '../kube/kinds.js';
import type { KubeObject } from '../kube/object.js';
import { valueAt } from '../kube/path.js';
import { asGeneration, because, describeCondition, explain } from './observation.js';

const MUST_BE_TRUE = ['Synced', 'Accepted', 'Programmed', 'ResolvedRefs', 'Reconciled', 'ReconcileSuccess', 'Healthy'];
const MUST_NOT_BE_TRUE = ['Failed', 'NotReady', 'Degraded', 'Error', 'ReconcileError'];
const FAILED_PHASE =
  /^(partially)?(fail(ed|ure)?(validation)?|error(ed)?|degraded|invalid|unhealthy|aborted|red)$|failed$/;

/** These count where neither Ready nor Available gives the verdict. */
const MARKS_THE_END =
  /^(\w+(?<!Not)Ready|Completed?|Succeeded|Finished|Done|Initiali[sz]ed|Established|Provisioned|Bound|Deployed|Installed|Applied)$/;
const UNFINISHED = new RegExp(
  `^(${[
    'new|queued|requested|submitted|notready|notstarted|unready|unavailable|unknown|init',
    '(pend|wait|progress|process|creat|provision|initiali[sz]|bootstrapp|prepar|start|restart|deploy|install)ing.*',
    '(updat|upgrad|reconcil|scal|resiz|configur|sync|restor|recover|migrat|upload|finaliz|clon|import|apply)ing.*',
    'backingup|settingup.*|.*(inprogress|pending)',
  ].join('|')})$`,
);
/** A server that runs is ready. A task that runs has yet to end. */
const TASK =
  /^(?!Scheduled|Cron).*(Backup|Restore|Recovery|Dump|Snapshot|Job|Run|Task|Workflow|Migration|Import|Export|Request)$/;
const UNDER_WAY = /^(running|started|active|accepted|scheduled)$/;

interface ReportedStatus {
  phase?: unknown;
  state?: unknown;
  status?: unknown;
  ready?: unknown;
  readyToUse?: unknown;
  applied?: unknown;
  health?: unknown;
  replicas?: unknown;
  readyReplicas?: unknown;
  message?: unknown;
  conditions?: Condition[];
  /** A route has conditions for each Gateway, and a policy for each ancestor. */
  parents?: { conditions?: Condition[] }[];
  ancestors?: { conditions?: Condition[] }[];
}

export function conditionsOf(object: KubeObject): Condition[] {
  const { conditions, parents, ancestors } = object.status as ReportedStatus;
  return [{ conditions }, ...itemsOf(parents), ...itemsOf(ancestors)].flatMap((part) => itemsOf(part.conditions));
}

export function complaintOf(object: KubeObject): string | undefined {
  const status = object.status as ReportedStatus;
  const ready = conditionOf(object, 'Ready');
  // Some controllers only ever add conditions, and leave an old failure standing.
  const isOverruled = ({ lastTransitionTime = '~', observedGeneration }: Condition): boolean =>
    ready?.status === 'True' &&
    (lastTransitionTime < (ready.lastTransitionTime ?? '') ||
      (asGeneration(observedGeneration) ?? Number.NaN) < (asGeneration(ready.observedGeneration) ?? Number.NaN));
  const condition = conditionsOf(object).find((one) =>
    one.status === 'True' ? MUST_NOT_BE_TRUE.includes(one.type) && !isOverruled(one) : MUST_BE_TRUE.includes(one.type),
  );
  if (condition) return describeCondition(condition);
  const health = valueAt(status.health, ['status']) ?? status.health;
  return FAILED_PHASE.test(plain(health))
    ? `its health is ${health}`
    : phaseLike(status, (phase) => FAILED_PHASE.test(phase));
}

/** `hasVerdict`: the object has a Ready or an Available condition. */
export function notYetOf(object: KubeObject, hasVerdict: boolean): string | undefined {
  const status = object.status as ReportedStatus;
  const isUnfinished = (word: string): boolean =>
    UNFINISHED.test(word) || (TASK.test(object.kind) && UNDER_WAY.test(word));
  const phase = phaseLike(status, isUnfinished);
  if (phase || hasVerdict) return phase;
  const conditions = conditionsOf(object);
  const ends = conditions.filter(({ type }) => MARKS_THE_END.test(type));
  // A condition such as Running may be left standing once the work has ended.
  const hasEnded = ends.some(({ type, status }) => status === 'True' && !/^Initiali|Ready$/.test(type));
  const condition =
    ends.find((one) => one.status !== 'True') ??
    conditions.find((one) => one.status === 'True' && !hasEnded && isUnfinished(plain(one.type)));
  const flag = (['ready', 'readyToUse', 'applied'] as const).find((name) => plain(status[name]) === 'false');
  if (condition || flag) return condition ? describeCondition(condition) : `its status has ${flag}: false`;
  const { replicas, readyReplicas } = status;
  return Number(readyReplicas) < Number(replicas)
    ? `${readyReplicas} of its ${replicas} replicas are ready`
    : undefined;
}

/** `In Progress`, `IN_PROGRESS` and `inProgress` are one word. */
const plain = (word: unknown): string =>
  String(word)
    .toLowerCase()
    .replace(/[^a-z]/g, '');

function phaseLike(status: ReportedStatus, matches: (phase: string) => boolean): string | undefined {
  const field = (['phase', 'state', 'status'] as const).find((name) => matches(plain(status[name])));
  const message = typeof status.message === 'string' ? status.message : undefined;
  return field && because(`its ${field} is ${status[field]}`, explain({ message }));
}
