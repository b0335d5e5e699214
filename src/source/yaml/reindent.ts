import { CST, Lexer } from 'yaml';

// Each repair reads the document again, so their number is bounded by its size.
const MAX_CHARACTERS_READ = 20_000_000;
const MARKERS = new Set([CST.DOCUMENT, CST.FLOW_END, CST.SCALAR]);
const DEPTH_CHANGE: Partial<Record<CST.TokenType, number>> = {
  'flow-map-start': 1,
  'flow-seq-start': 1,
  'flow-map-end': -1,
  'flow-seq-end': -1,
};

/**
 * kubectl lets a quoted string or a bracketed collection continue at any indentation, and the YAML standard does not.
 * Leading spaces mean nothing there, so adding some satisfies the parser and changes neither values nor lines.
 */
export function indentContinuations(original: string): string {
  let text = original;
  let from = 0;
  for (let read = 0; read < MAX_CHARACTERS_READ; read += text.length) {
    const start = findCutShort(text, from);
    const length = start === undefined ? undefined : lengthAtTopLevel(text.slice(start));
    if (start === undefined || length === undefined) break;
    const indent = ' '.repeat(start - text.lastIndexOf('\n', start));
    const lines = text.slice(start, start + length).split('\n');
    if (lines.length * indent.length > MAX_CHARACTERS_READ) break;
    const repaired = lines.join(`\n${indent}`);
    text = text.slice(0, start) + repaired + text.slice(start + length);
    from = start + repaired.length;
  }
  return text;
}

/** The start of the first string or collection that the lexer gives up on. */
function findCutShort(text: string, from: number): number | undefined {
  let outermost = 0;
  for (const { type, source, offset, depth } of lexemes(text)) {
    if (depth === 0) outermost = offset;
    if (outermost >= from && (type === 'flow-error-end' || isUnclosedString(type, source))) return outermost;
  }
  return undefined;
}

/** At the top level no indentation is asked for, so there the lexer finds the true end. */
function lengthAtTopLevel(text: string): number | undefined {
  for (const { type, source, offset, depth } of lexemes(text)) {
    if (type === 'flow-error-end' || isUnclosedString(type, source)) return undefined;
    if (type !== 'doc-mode' && depth + ((type && DEPTH_CHANGE[type]) ?? 0) === 0) return offset + source.length;
  }
  return undefined;
}

function isUnclosedString(type: CST.TokenType | null, source: string): boolean {
  if (type === 'single-quoted-scalar') return !source.slice(1).replaceAll("''", '').endsWith("'");
  return type === 'double-quoted-scalar' && !source.slice(1).replace(/\\./gs, '').endsWith('"');
}

interface Lexeme {
  type: CST.TokenType | null;
  source: string;
  offset: number;
  /** How many brackets are open before it. */
  depth: number;
}

function* lexemes(text: string): Generator<Lexeme> {
  let offset = 0;
  let depth = 0;
  let type: CST.TokenType | null = null;
  for (const source of new Lexer().lex(text)) {
    // What follows the scalar marker is content, whatever it looks like.
    type = type === 'scalar' ? null : CST.tokenType(source);
    yield { type, source, offset, depth };
    depth = Math.max(0, depth + ((type && DEPTH_CHANGE[type]) ?? 0));
    if (!MARKERS.has(source)) offset += source.length;
  }
}
