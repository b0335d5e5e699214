import { isMap, isScalar, isSeq, type ParsedNode } from 'yaml';
import { GateplanError, type Origin, type Problem } from '../../base/problem.js';
import type { Json } from '../../kube/json.js';
import { LIMITS } from '../limits.js';
import { YamlFault } from './fault.js';
import { readPlainBlock } from './plain-block.js';
import { type DocumentText, splitDocuments } from './split.js';
import { parseSyntax } from './syntax.js';
import { type AliasBudget, JsonBuilder, type YamlPath } from './to-json.js';

export type { YamlPath };

export interface YamlDocument {
  type: 'document';
  value: Json;
  /** Keys that a mapping has twice. `value` holds the last of each. */
  duplicates: { path: YamlPath; origin: Origin }[];
  /** Where a value is written, or else the nearest one around it. */
  originOf(path: YamlPath): Origin;
}

type Parsed = YamlDocument | { type: 'fault'; problem: Problem };

/** The documents of a YAML or JSON text, as kubectl reads them, without the empty ones. */
export function* parseDocuments(content: string, file: string): Generator<Parsed> {
  const budget = { values: LIMITS.aliasedValues };
  const pieces = [...splitDocuments(content)];
  if (pieces.length > LIMITS.objects) {
    const message = `The file holds more than ${LIMITS.objects.toLocaleString('en')} objects.`;
    yield {
      type: 'fault',
      problem: { code: 'source-limit', message, next: 'Split them into several targets.', origin: { file } },
    };
    return;
  }
  for (const piece of pieces) {
    const document = readQuickly(piece, file) ?? readFully(piece, file, budget);
    if (document) yield document;
  }
}

function readQuickly(piece: DocumentText, file: string): YamlDocument | undefined {
  const plain = piece.text.length < LIMITS.documentTokens ? readPlainBlock(piece.text) : undefined;
  if (!plain) return undefined;
  const start = { file, line: piece.line + plain.line };
  let full: Parsed | undefined;
  // The place of a field is asked for only to report a fault.
  const originOf = (path: YamlPath): Origin => {
    if (path.length > 0) full ??= readFully(piece, file, { values: 0 });
    return full?.type === 'document' ? full.originOf(path) : start;
  };
  return { type: 'document', value: plain.value, duplicates: [], originOf };
}

/** Undefined for an empty document. */
export function readFully({ text, line, isJson }: DocumentText, file: string, budget: AliasBudget): Parsed | undefined {
  let originAt = locator(text, file, line);
  try {
    const syntax = parseSyntax(text, isJson);
    if (syntax.text !== text) originAt = locator(syntax.text, file, line);
    const builder = new JsonBuilder(syntax, isJson, budget);
    const value = builder.build();
    if (value === null) return undefined;
    const duplicates = builder.duplicates.map(({ path, offset }) => ({ path, origin: originAt(offset) }));
    return { type: 'document', value, duplicates, originOf: (path) => originAt(offsetOf(syntax.root, path)) };
  } catch (error) {
    if (!(error instanceof YamlFault)) throw error;
    const { code, message, next, offset } = error;
    return { type: 'fault', problem: { code, message, next, origin: originAt(offset) } };
  }
}

/** The documents that parse. Whoever uses the text reports the others. */
export function valuesIn(content: string, file: string): Json[] {
  return [...parseDocuments(content, file)].flatMap((document) =>
    document.type === 'document' ? [document.value] : [],
  );
}

/** Throws the faults of those that do not parse. */
export function documentsIn(content: string, file: string): YamlDocument[] {
  const documents = [...parseDocuments(content, file)];
  const problems = documents.flatMap((document) => (document.type === 'fault' ? [document.problem] : []));
  if (problems.length > 0) throw new GateplanError(problems);
  return documents.filter((document) => document.type === 'document');
}

/** Reads a file of settings, which has one document or none. */
export function readSingleDocument(content: string, file: string): YamlDocument | undefined {
  const [first, second] = documentsIn(content, file);
  if (!second) return first;
  const message = 'The file has more than one document.';
  throw new GateplanError({ code: 'invalid-yaml', message, next: 'Join them into one.', origin: second.originOf([]) });
}

/** Counts on from its last answer, since places are mostly asked for in order. */
function locator(text: string, file: string, firstLine: number): (offset: number) => Origin {
  let position = 0;
  let line = firstLine;
  return (offset) => {
    for (; position < offset; position++) if (text[position] === '\n') line++;
    for (; position > offset; position--) if (text[position - 1] === '\n') line--;
    return { file, line };
  };
}

function offsetOf(root: ParsedNode | null, path: YamlPath): number {
  let node: ParsedNode | null | undefined = root;
  let offset = root?.range[0] ?? 0;
  for (const step of path) {
    if (isMap(node)) {
      const pair = node.items.findLast(({ key }) => isScalar(key) && key.source === step);
      offset = pair?.key.range[0] ?? offset;
      node = pair?.value as ParsedNode | undefined;
    } else {
      node = isSeq(node) ? node.items[Number(step)] : undefined;
      offset = node?.range[0] ?? offset;
    }
  }
  return offset;
}
