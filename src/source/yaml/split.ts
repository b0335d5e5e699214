export interface DocumentText {
  text: string;
  /** The line of the file on which it starts. */
  line: number;
  isJson: boolean;
}

const SEPARATOR = /(^|\n)\uFEFF?---[ \t]*(?:#[^\n]*)?(?=\n|$)/g;

/** Splits before parsing, as kubectl does, so a fault in one document does not hide those in the next. */
export function* splitDocuments(text: string): Generator<DocumentText> {
  const jsonEnds = jsonValueEnds(text);
  let start = 0;
  let line = 1;
  for (const [end, next] of jsonEnds?.map((at) => [at, at] as const) ?? separators(text)) {
    const piece = text.slice(start, end);
    // kubectl ends every line, which shows in a block string at the very end of a file.
    if (/\S/.test(piece)) yield { text: piece.endsWith('\n') ? piece : `${piece}\n`, line, isJson: !!jsonEnds };
    line += piece.split('\n').length - 1;
    start = next;
  }
}

function* separators(text: string): Generator<readonly [start: number, end: number]> {
  for (const { index, 0: whole, 1: lineEnd = '' } of text.matchAll(SEPARATOR))
    yield [index + lineEnd.length, index + whole.length];
  yield [text.length, text.length];
}

/** Where each object ends, if the text is nothing but JSON objects, one after another. */
function jsonValueEnds(text: string): number[] | undefined {
  if (!/^\s*\{/.test(text)) return undefined;
  const ends: number[] = [];
  let depth = 0;
  let quoted = false;
  for (const { index, 0: token } of text.matchAll(/\\.|["{}]/g)) {
    if (token === '"') quoted = !quoted;
    if (quoted) continue;
    if (token === '{') depth++;
    if (token !== '}' || --depth > 0) continue;
    if (!isJson(text.slice(ends.at(-1), index + 1))) return undefined;
    ends.push(index + 1);
  }
  return /\S/.test(text.slice(ends.at(-1))) ? undefined : ends;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
