// Most manifests are plain block YAML: one `key: value` or `- item` to a line. This reads just that, seven times as
// fast as the library, and declines all else. It never reports a fault, so the library alone decides what is one.
import type { Json, JsonObject } from '../../kube/json.js';
import { YamlFault } from './fault.js';
import { asValue, resolvePlain } from './scalars.js';

const UNUSUAL_CHARACTER = /[^\n -~\xa1-\u2027\u2030-\ufefe]/;
const KEY = /([A-Za-z_][\w./-]{0,250}):(?: +|$)/y;
const PLAIN = /^(?:[\w/.+$(~\xa1-\ufefe]|-(?=[^ ]))(?:[^:#]|:(?=[^ ])|(?<! )#)*$/;
const QUOTED = /^(?:"([^"\\]*)"|'([^']*)') *$/;
const LONGEST_LINE = 4096;
const DEEPEST = 100;
const DECLINED = new YamlFault('It is not plain block YAML.', 'Use the library.');

/** The mapping that the text holds, and the line on which it starts, from 0. Undefined if it declines. */
export function readPlainBlock(text: string): { value: JsonObject; line: number } | undefined {
  if (UNUSUAL_CHARACTER.test(text)) return undefined;
  try {
    return new BlockReader(text.split('\n')).document();
  } catch (error) {
    if (error instanceof YamlFault) return undefined;
    throw error;
  }
}

class BlockReader {
  private row = -1;
  /** Where the unread part of the current line starts; -1 at the end of the text. */
  private column = 0;
  private line = '';

  constructor(private readonly lines: string[]) {}

  document(): { value: JsonObject; line: number } {
    this.nextLine();
    const line = this.row;
    if (this.column !== 0) throw DECLINED;
    return { value: this.mapping(0), line };
  }

  /** Skips empty lines and comments. */
  private nextLine(): void {
    while (++this.row < this.lines.length) {
      this.line = this.lines[this.row] as string;
      this.column = indentOf(this.line);
      if (this.column < this.line.length && this.line[this.column] !== '#') return;
    }
    this.column = -1;
  }

  private mapping(depth: number): JsonObject {
    const [object, indent]: [JsonObject, number] = [{}, this.column];
    while (this.column === indent) {
      const key = this.key();
      if (key === undefined || key in object || resolvePlain(key) !== key) throw DECLINED;
      const rest = this.line.slice(KEY.lastIndex);
      object[key] = rest === '' ? this.nested(indent, depth) : this.scalar(rest, indent);
    }
    if (this.column > indent) throw DECLINED;
    return object;
  }

  private key(): string | undefined {
    KEY.lastIndex = this.column;
    return KEY.exec(this.line)?.[1];
  }

  /** What follows a key that ends its line. A list may stand at the key's own indent. */
  private nested(indent: number, depth: number): Json {
    if (depth > DEEPEST) throw DECLINED;
    this.nextLine();
    if (this.column >= indent && this.isItem()) return this.list(depth + 1);
    return this.column > indent ? this.mapping(depth + 1) : null;
  }

  private isItem(): boolean {
    return this.line.startsWith('- ', this.column);
  }

  private list(depth: number): Json[] {
    const [items, indent]: [Json[], number] = [[], this.column];
    while (this.column === indent && this.isItem()) {
      this.column = indentOf(this.line, indent + 1);
      items.push(
        this.key() === undefined ? this.scalar(this.line.slice(this.column), indent) : this.mapping(depth + 1),
      );
    }
    if (this.column > indent) throw DECLINED;
    return items;
  }

  /** A line that would continue it is indented further, and so is declined by the caller. */
  private scalar(rest: string, indent: number): Json {
    if (rest === '|' || rest === '|-') return this.literal(indent) + (rest === '|' ? '\n' : '');
    if (rest.length > LONGEST_LINE) throw DECLINED;
    this.nextLine();
    if (rest === '{}') return {};
    if (rest === '[]') return [];
    if (PLAIN.test(rest)) return asValue(resolvePlain(rest.replace(/ +$/, '')));
    const [whole, double, single] = QUOTED.exec(rest) ?? [];
    if (whole === undefined) throw DECLINED;
    return double ?? single ?? '';
  }

  private literal(parent: number): string {
    const first = this.lines[this.row + 1] ?? '';
    const indent = indentOf(first);
    if (indent <= parent || indent === first.length) throw DECLINED;
    const content: string[] = [];
    for (let line = this.lines[this.row + 1]; line !== undefined; line = this.lines[++this.row + 1]) {
      const own = indentOf(line);
      if (line !== '' && own === line.length) throw DECLINED;
      if (line !== '' && own < indent) break;
      content.push(line.slice(indent));
    }
    while (content.at(-1) === '') content.pop();
    this.nextLine();
    return content.join('\n');
  }
}

function indentOf(line: string, from = 0): number {
  let column = from;
  while (line.charCodeAt(column) === 32) column++;
  return column;
}
