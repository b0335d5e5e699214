// Users' text stays text: whatever is put into `html` is escaped, unless it is itself markup.
import { printable } from '../printable.js';

export class Markup {
  constructor(readonly text: string) {}
}

type Content = Markup | string | number | undefined | false | Content[];

export function html(strings: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(strings.map((text, index) => text + rendered(values[index])).join(''));
}

function rendered(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (Array.isArray(content)) return content.map(rendered).join('');
  if (content === undefined || content === false) return '';
  const lines = String(content).split('\n').map(printable);
  return lines.join('\n').replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
}
