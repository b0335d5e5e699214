import type { Plan } from '../plan/model.js';
import { serializePlan } from '../plan/plan-file.js';
import { planMarkdown } from './comment/plan.js';
import { planHtml } from './html/plan.js';
import type { ViewOptions } from './text/closing.js';
import { painter, type TextOptions } from './text/paint.js';
import { planText } from './text/plan.js';

export type PlanFormat = 'text' | 'json' | 'markdown' | 'html';

export interface FormatOptions extends TextOptions, ViewOptions {
  /** Default: `text`. */
  format?: PlanFormat;
}

export function formatPlan(plan: Plan, options: FormatOptions = {}): string {
  if (options.format === 'json') return serializePlan(plan);
  if (options.format === 'html') return planHtml(plan);
  return options.format === 'markdown'
    ? planMarkdown(plan, options.full ?? false)
    : planText(plan, painter(options), options);
}
