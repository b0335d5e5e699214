// What a plan opens with after an apply that did not succeed, in any format.
import { describeRef } from '../kube/object.js';
import type { LastApply } from '../plan/model.js';
import { describeSource } from './summary.js';

export interface ShownLastApply {
  heading: string;
  rows: { label: 'Failed' | 'Down'; subject: string; message: string }[];
}

const ENDINGS: Record<LastApply['outcome'], string> = {
  failed: 'failed',
  interrupted: 'was interrupted',
  running: 'was killed, or is still running',
};

export function shownLastApply({ outcome, startedAt, by, commit, failures, down }: LastApply): ShownLastApply {
  return {
    heading: `The last apply ${ENDINGS[outcome]}. It was of ${describeSource({ commit })}, by ${by}, at ${startedAt.replace(/\.\d+Z$/, 'Z')}.`,
    rows: [
      ...failures.map(({ title, cause = '' }) => ({ label: 'Failed' as const, subject: title, message: cause })),
      ...down.map(({ object, message }) => ({ label: 'Down' as const, subject: describeRef(object), message })),
    ],
  };
}
