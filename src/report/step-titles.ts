// What steps that run side by side are called together.
import { distinct } from '../base/grouping.js';
import { describeRef } from '../kube/object.js';
import type { Step } from '../plan/model.js';
import { countByKind } from './names.js';

/** A step's id starts with its verb. */
export const verbOf = ({ id }: Step): string => id.replace(/ .*/s, '');

/** The step's title, with a line break for its object. */
export function wordsAround({ title, object }: Step): string {
  return object ? title.replace(describeRef(object), '\n') : title;
}

/** For steps that run side by side. */
export function titleOfMany(steps: Step[]): string {
  const [words = '', otherWords] = distinct(steps.map(wordsAround));
  if (!otherWords && words.includes('\n'))
    return words.replace('\n', () => countByKind(steps.flatMap(({ object }) => object ?? [])));
  const isAlike = distinct(steps.map(verbOf)).length === 1;
  return `${steps[0]?.title}; ${isAlike ? 'the same for' : 'and beside it'} ${steps.length - 1} more`;
}
