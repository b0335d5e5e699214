import { styleText } from 'node:util';
import { linesOf, printable } from '../printable.js';

export interface TextOptions {
  /** Default: false. */
  color?: boolean;
}

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan' | 'magenta';
/** Makes text printable, and styles it. All text that is not our own passes through it. */
export type Paint = (text: string, ...styles: Style[]) => string;

export function painter({ color }: TextOptions): Paint {
  return (text, ...styles) =>
    color && text && styles.length > 0
      ? styleText(styles, printable(text), { validateStream: false })
      : printable(text);
}

/** Text of any number of lines, hanging from a label. */
export function labelled(paint: Paint, label: string, text: string | undefined, ...styles: Style[]): string[] {
  if (!text) return [];
  return linesOf(text).map((line, index) =>
    index === 0 ? paint(label, ...styles) + paint(line) : line && ' '.repeat(label.length) + paint(line),
  );
}
