// Values as a reader of YAML expects them, except that no two different values look alike.
import { isJsonObject } from '../kube/json.js';
import { MASK } from '../plan/secrets.js';

const PLAIN = /^(?:[A-Za-z_/][\w./@=+:-]*(?<!:)|\d+(?:[KMGTPE]i|[mkMGTsh]))$/;
const KEYWORD = /^(?:y|n|yes|no|on|off|true|false|null)$/i;

export function valueLines(value: unknown): string[] {
  if (typeof value === 'string' && value.includes('\n')) {
    const lines = value.replace(/\n$/, '').split('\n');
    return [value.endsWith('\n') ? '|' : '|-', ...lines.map((line) => `  ${withVisibleEnds(line)}`)];
  }
  if (Array.isArray(value)) return value.length === 0 ? ['[]'] : value.flatMap(itemLines);
  if (!isJsonObject(value)) return [scalar(value)];
  const fields = Object.entries(value).filter(([, child]) => child !== undefined);
  return fields.length === 0 ? ['{}'] : fields.flatMap(([key, child]) => fieldLines(key, child));
}

function itemLines(item: unknown): string[] {
  const indent = typeof item === 'string' ? '' : '  ';
  return valueLines(item).map((line, index) => (index === 0 ? '- ' : indent) + line);
}

function fieldLines(key: string, value: unknown): string[] {
  const lines = valueLines(value);
  const isNested = typeof value === 'object' && value !== null && lines[0] !== '{}' && lines[0] !== '[]';
  if (isNested) return [`${scalar(key)}:`, ...lines.map((line) => `  ${line}`)];
  return [`${scalar(key)}: ${lines[0]}`, ...lines.slice(1)];
}

function scalar(value: unknown): string {
  if (typeof value !== 'string') return String(value);
  return value === MASK || (PLAIN.test(value) && !KEYWORD.test(value)) ? value : JSON.stringify(value);
}

/** Marks tabs, and spaces at the end of the line. */
export function withVisibleEnds(line: string): string {
  let end = line.length;
  while (line[end - 1] === ' ') end--;
  return line.slice(0, end).replaceAll('\t', '→') + '·'.repeat(line.length - end);
}
