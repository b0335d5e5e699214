// Whether a Job has to run, from its live object and its receipt.

import { covers } from '../../kube/field-diff.js';
import { isQueued, QUEUE_LABEL, SUSPEND, TTL } from '../../kube/jobs.js';
import { isTrue, type Job } from '../../kube/kinds.js';
import { type Path, startsWith } from '../../kube/path.js';
import type { Receipt } from '../../plan/model.js';
import { isFinished, type JobTask } from '../../plan/receipts.js';
import { type Comparison, changesPodTemplate, compare } from '../compare/compare.js';
import type { Desired } from '../desired/desired.js';
import { type Facts, isOurs } from '../facts/facts.js';
import { isReceiptOf, specHashOf } from './spec-hash.js';

export interface JobStatus {
  /** `unknown`: it was started, and vanished before anyone saw how it ended. */
  outcome: 'never-ran' | 'unstarted' | 'running' | 'succeeded' | 'failed' | 'unknown';
  /** Git has another Job than the one that this outcome is about. */
  edited: boolean;
  /** The Job's pods may be at work, whatever its receipt says. */
  isActive?: boolean;
  comparison?: Comparison;
}

type JobOutcome = JobStatus['outcome'];

const ONCE_VANISHED: Partial<Record<JobOutcome, JobOutcome>> = { running: 'unknown', unstarted: 'never-ran' };

export function runOf(job: Desired, stopped?: Receipt['stopped']): JobTask {
  const { key, hookRun, replicaOf } = job;
  return { is: 'job', key, spec: specHashOf(job), stopped, phase: hookRun?.phase, replicaOf };
}

export async function jobStatusOf(facts: Facts, job: Desired, live: Job | undefined): Promise<JobStatus> {
  const receipt = facts.state.receipts.get(job.key);
  const specChanged = receipt !== undefined && !isReceiptOf(receipt, job);
  if (!live) return { outcome: receipt ? outcomeByReceipt(receipt) : 'never-ran', edited: specChanged };

  const outcome = outcomeOf(live, receipt, isOurs(facts, live));
  const whole = await compare(facts, job, live, { except: outcome === 'unstarted' ? [SUSPEND] : [] });
  if (whole.vanished) {
    const edited = receipt ? specChanged : !covers(live.spec?.template, (job.manifest as Job).spec?.template);
    return { outcome: ONCE_VANISHED[outcome] ?? outcome, edited };
  }
  const isActive =
    outcome !== 'unstarted' && !['Complete', 'Failed', 'FailureTarget'].some((type) => isTrue(live, type));
  if (receipt && !specChanged && wasRewritten(receipt, whole))
    return { outcome, isActive, edited: false, comparison: { ...whole, fields: [], replaces: false } };

  const fields = whole.fields.filter(({ path }) => !isWithheld(path, job, outcome));
  // Without a dry run, only the template shows that it could not be changed in place.
  const isAnotherJob = specChanged && (outcome === 'failed' || changesPodTemplate({ fields }));
  return { outcome, isActive, edited: whole.replaces || isAnotherJob, comparison: { ...whole, fields } };
}

/** The TTL and `suspend` are ours until the Job has succeeded. Git may keep a while-stopped Job suspended for other tools. */
function isWithheld(path: Path, { annotations }: Desired, outcome: JobOutcome): boolean {
  if (outcome === 'succeeded') return annotations.whileStopped.length > 0 && startsWith(path, SUSPEND);
  return startsWith(path, TTL) || startsWith(path, SUSPEND) || (outcome === 'unstarted' && path.at(-1) === QUEUE_LABEL);
}

function outcomeByReceipt(receipt: Receipt): JobOutcome {
  if (isFinished(receipt)) return 'succeeded';
  return receipt.outcome === 'failed' ? 'failed' : 'unknown';
}

/** The Job was created from the very spec that git has, and differs all the same: a webhook has changed it. */
function wasRewritten({ outcome }: Receipt, { replaces, fields }: Comparison): boolean {
  // A receipt cannot tell one secret value from another.
  return replaces && outcome !== 'due' && outcome !== 'skipped' && !fields.some(({ secret }) => secret);
}

function outcomeOf(live: Job, receipt: Receipt | undefined, isOurs: boolean): JobOutcome {
  if (isOurs && live.spec?.suspend && !isQueued(live) && !live.status?.startTime) return 'unstarted';
  if (receipt?.outcome === 'declared') return 'succeeded';
  // A Job may complete although its guard was broken, and then only the receipt knows.
  if (receipt?.outcome === 'failed' || isTrue(live, 'Failed') || isTrue(live, 'FailureTarget')) return 'failed';
  if (!isTrue(live, 'Complete')) return 'running';
  return live.spec?.completions === 0 && !isFinished(receipt) ? 'failed' : 'succeeded';
}
