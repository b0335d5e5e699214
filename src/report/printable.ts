// Users' text stays text: nothing in it may move a cursor, reorder a line or command a CI runner.

const INVISIBLE = /(?! )[\p{Cc}\p{Cf}\p{Z}\p{Cs}]/gu;
const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** One line, with every character that acts or hides spelled out. */
export function printable(text: string): string {
  return text.replace(INVISIBLE, spellOut).replace(/##(\w{0,16})\[/g, '##$1\\[');
}

function spellOut(character: string): string {
  const hex = (character.codePointAt(0) ?? 0).toString(16).padStart(4, '0');
  return SHORT_ESCAPES[character] ?? (hex.length > 4 ? `\\u{${hex}}` : `\\u${hex}`);
}

/** The lines of a message or a log. They are not yet printable. */
export function linesOf(text: string): string[] {
  return text.trimEnd().replaceAll('\t', '    ').split(/\r?\n/);
}

/** Finished output. A runner takes `::` for a command even after an indent. */
export function joinLines(lines: string[]): string {
  return lines.map((line) => `${line.replace(/^(\s*)::/, '$1\\::')}\n`).join('');
}

/** Blocks of lines, with an empty line between those that have any. */
export function paragraphs(blocks: string[][]): string[] {
  return blocks.filter((block) => block.length > 0).flatMap((block, index) => (index > 0 ? ['', ...block] : block));
}

export function indented(lines: string[], width = 2): string[] {
  return lines.map((line) => line && ' '.repeat(width) + line);
}

/** Fills lines with whole items. `separator` follows each item but the last. */
export function wrapped(items: string[], width: number, separator: string): string[] {
  const lines: string[] = [];
  for (const item of items) {
    const line = lines.pop();
    if (line === undefined) lines.push(item);
    else
      lines.push(...(line.length + item.length < width ? [`${line}${separator} ${item}`] : [line + separator, item]));
  }
  return lines;
}
