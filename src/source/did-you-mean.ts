/** The candidate that a word is most likely a misspelling of. */
export function didYouMean(word: string, candidates: string[]): string | undefined {
  const tolerance = word.length < 4 ? 1 : 2;
  return candidates
    .filter((candidate) => Math.abs(candidate.length - word.length) <= tolerance)
    .map((candidate) => ({ candidate, edits: editDistance(word.toLowerCase(), candidate.toLowerCase()) }))
    .filter(({ edits }) => edits <= tolerance)
    .sort((left, right) => left.edits - right.edits)[0]?.candidate;
}

function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let index = 0; index < from.length; index++) {
    let left = index;
    row = row.map((above, column, previous) => {
      const replaced = (previous[column - 1] ?? above) + (from[index] === to[column - 1] ? 0 : 1);
      left = Math.min(above + 1, left + 1, replaced);
      return left;
    });
  }
  return row.at(-1) ?? 0;
}
