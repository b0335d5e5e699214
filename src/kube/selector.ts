import { itemsOf, type LabelSelector } from './kinds.js';

export function selects(selector: LabelSelector, labels: Record<string, string> = {}): boolean {
  const labelOf = (key: string): string | undefined => (Object.hasOwn(labels, key) ? labels[key] : undefined);
  const hasLabels = Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labelOf(key) === value);
  return (
    hasLabels &&
    itemsOf(selector.matchExpressions).every(({ key, operator, values }) => {
      const value = labelOf(key);
      const listed = value !== undefined && itemsOf(values).includes(value);
      if (operator === 'In' || operator === 'NotIn') return listed === (operator === 'In');
      return (value !== undefined) === (operator === 'Exists');
    })
  );
}
