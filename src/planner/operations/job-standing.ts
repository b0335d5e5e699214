// Whether a Job has to run, from its live object and its receipt.
import { isTrue, type Job } from '../../kube/kinds.js';
import { ownerOf } from '../../kube/marks.js';
import { type Path, startsWith, withValueAt } from '../../kube/path.js';
import { sha256 } from '../../plan/digest.js';
import type { Receipt } from '../../plan/model.js';
import { masked } from '../../plan/secrets.js';
import { type Comparison, compare } from '../compare/compare.js';
import type { Desired } from '../desired.js';
import type { Context } from '../draft.js';

export const TTL: Path = ['spec', 'ttlSecondsAfterFinished'];
const SUSPEND: Path = ['spec', 'suspend'];

export interface JobStanding {
  /** `unknown`: it was started, and vanished before anyone saw how it ended. */
  outcome: 'never-ran' | 'unstarted' | 'running' | 'succeeded' | 'failed' | 'unknown';
  /** Git has another Job than the one that this outcome is about. */
  edited: boolean;
  comparison?: Comparison;
}

export function specHashOf({ manifest, secretPaths, occasion }: Desired): string {
  const { spec } = withValueAt(masked(manifest, secretPaths), TTL, undefined);
  return sha256(occasion ? [spec, occasion.revision] : spec).slice(0, 16);
}

export function isFinished(receipt: Receipt | undefined): boolean {
  return receipt !== undefined && !['due', 'started', 'failed'].includes(receipt.outcome);
}

export async function standingOf(context: Context, job: Desired, live: Job | undefined): Promise<JobStanding> {
  const receipt = context.ledger.receipts.get(job.key);
  const specChanged = receipt !== undefined && receipt.spec !== specHashOf(job);
  if (!live) {
    if (!receipt) return { outcome: 'never-ran', edited: false };
    return {
      outcome: isFinished(receipt) ? 'succeeded' : receipt.outcome === 'failed' ? 'failed' : 'unknown',
      edited: specChanged,
    };
  }

  const outcome = outcomeOf(live, receipt, ownerOf(live) === context.target.owner);
  const whole = await compare(context, job, live, { except: outcome === 'unstarted' ? [SUSPEND] : [] });
  // These two are ours to set until the Job has succeeded.
  const isWithheld = (path: Path): boolean =>
    outcome !== 'succeeded' && (startsWith(path, TTL) || startsWith(path, SUSPEND));
  const comparison = { ...whole, fields: whole.fields.filter(({ path }) => !isWithheld(path)) };
  return { outcome, comparison, edited: comparison.replaces || (outcome === 'failed' && specChanged) };
}

function outcomeOf(live: Job, receipt: Receipt | undefined, isOurs: boolean): JobStanding['outcome'] {
  if (isOurs && live.spec?.suspend && !live.status?.startTime) return 'unstarted';
  if (receipt?.outcome === 'declared') return 'succeeded';
  // A Job may complete although its guard was broken, and then only the receipt knows.
  if (receipt?.outcome === 'failed' || isTrue(live, 'Failed') || isTrue(live, 'FailureTarget')) return 'failed';
  return isTrue(live, 'Complete') ? 'succeeded' : 'running';
}
