import type { Unlocked } from '../../plan/results.js';
import { joinLines, printable } from '../printable.js';

export function formatUnlocked(results: Unlocked[]): string {
  const lines = results.flatMap(({ target, holder, holds }) => [
    holder ? `Unlocked target ${target}, which was locked by ${holder}.` : `Target ${target} was not locked.`,
    ...holds.map((key) => `  ${key} stays held until an apply finishes its sequence.`),
  ]);
  return joinLines(lines.map(printable));
}
