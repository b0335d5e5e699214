import type { Plan } from '../plan/model.js';
import { serializePlan } from '../plan/plan-file.js';
import { planHtml } from './html/plan.js';
import { planMarkdown } from './markdown/plan.js';
import { painter, type TextOptions } from './text/paint.js';
import { planText } from './text/plan.js';

export type PlanFormat = 'text' | 'json' | 'markdown' | 'html';

export interface FormatOptions extends TextOptions {
  /** Default: `text`. */
  format?: PlanFormat;
}

export function formatPlan(plan: Plan, options: FormatOptions = {}): string {
  if (options.format === 'json') return serializePlan(plan);
  if (options.format === 'html') return planHtml(plan);
  return options.format === 'markdown' ? planMarkdown(plan) : planText(plan, painter(options));
}
