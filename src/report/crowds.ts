// Hundreds of members or databases go through the same steps, and one of them can stand for the rest.
import { groupBy } from '../base/grouping.js';

/** Fewer are as easily read one by one. */
const CROWD = 9;

/** The items in their order, but with each crowd of like ones together, where its first was. */
export function inCrowds<T>(items: T[], likenessOf: (item: T) => string | undefined): [T, ...T[]][] {
  const places = new Map(items.map((item, at) => [item, at]));
  return [...groupBy(items, (item) => likenessOf(item) ?? `alone ${places.get(item)}`).values()]
    .flatMap((alike) => (alike.length >= CROWD ? [alike] : alike.map((one) => [one])) as [T, ...T[]][])
    .sort(([left], [right]) => Number(places.get(left)) - Number(places.get(right)));
}

/** The text without what tells members and databases apart: objects' names, ordinals and uids. */
export function withoutNames(text: string): string {
  return text.replace(/\S+\/\S+|\S+-\S*\d\S*|\(\d+ of \d+\)/g, '#');
}
