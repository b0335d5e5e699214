// What several steps are called together, by what they do.
import { distinct } from '../base/grouping.js';
import { describeRef, keyOf } from '../kube/object.js';
import type { Step, TargetPlan } from '../plan/model.js';
import { countByKind } from './names.js';

/** A step's id starts with its verb. */
export const verbOf = ({ id }: Step): string => id.replace(/ .*/s, '');

/** The first whose verbs all occur. `%` stands for the operation's object. */
const TITLES: [verbs: RegExp[], title: string][] = [
  [[/^pause$/], 'Pause the reconciler'],
  [[/^resume$/], 'Hand back to the reconciler'],
  [[/^(push|fetch)$/], 'Have the reconciler deploy this commit'],
  [[/^await$/], 'Wait for the reconciler'],
  [[/^pre-delete$/], 'Run the pre-delete hooks'],
  [[/^unclaim-\d/], 'Rebuild the members of % on new volumes, one at a time'],
  [[/^copy$/, /^unclaim$/], 'Copy the data of % to new volumes'],
  [[/^stage$/, /^unclaim$/], 'Restore the data of % from snapshots'],
  [[/^(unclaim|reserve)/], 'Move the volumes of %'],
  [[/^(stop|start)$/, /^run$/], 'Run a Job on the data of % while it is stopped'],
  [[/^rotate/], 'Change the password in %'],
  [[/^(grow|grown)$/], 'Grow the volumes of %'],
  [[/^scale-\d/], 'Scale % down, one member at a time'],
  [[/^evict-\d/], 'Replace the members of %, one at a time'],
  [[/^stop$/], 'Update % while it is stopped'],
  [[/^start$/], 'Start % again'],
  [[/^recreate$/], 'Recreate % around its pods'],
  [[/^run$/], 'Run %'],
  [[/^delete$/, /^create$/], 'Replace %'],
  [[/^create$/], 'Create %'],
];

export function titleOf({ reconciler }: TargetPlan, steps: Step[]): string {
  const verbs = steps.map(verbOf);
  const [, title = 'Update %'] = TITLES.find(([all]) => all.every((verb) => verbs.some((one) => verb.test(one)))) ?? [];
  const { object } =
    steps.find((step) => verbOf(step) === 'stop') ??
    steps.find(({ object, procedure }) => object && keyOf(object) === procedure) ??
    (steps.at(-1) as Step);
  return title
    .replace('the reconciler', reconciler === 'argocd' ? 'Argo CD' : 'Flux')
    .replace('%', () => (object ? describeRef(object) : 'it'));
}

/** Its title, with a line break for its object. */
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
