// Mode `drift`: says where the cluster differs from git. It writes nothing, there or on GitHub.

import { ExitCode } from '../base/problem.js';
import { plan as makePlan } from '../commands/plan.js';
import { hasWork, isBlocked } from '../plan/model.js';
import { paragraph } from '../report/comment/fit.js';
import { planBlocks } from '../report/comment/plan.js';
import { verdictOf } from '../report/summary.js';
import { announce, type WorkflowJob } from './job.js';

export async function reportDrift(job: WorkflowJob): Promise<ExitCode> {
  const plan = await makePlan({ ...job.options, refresh: true });
  const drifted = plan.targets.filter((target) => hasWork(target) || isBlocked(target));
  for (const target of drifted) {
    job.runner.annotate('warning', {
      code: 'drift',
      message: `Target ${target.name} has drifted from git. ${verdictOf([target])}`,
      next: "Put the change in git, or undo it by dispatching the workflow with this plan's digest.",
    });
  }
  announce(job, plan);
  const heading =
    drifted.length > 0
      ? ['## 🧭 Drift: the cluster differs from git', '', 'Nothing was written. This plan would bring it back.']
      : ['## ✅ No drift'];
  job.runner.summarize([paragraph('verdict', ...heading), ...planBlocks(plan, { depth: 3, everyDiff: true })]);
  return isBlocked(plan) ? ExitCode.blocked : ExitCode.ok;
}
