import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const DOCS = join(import.meta.dirname, '../../docs');

export interface Block {
  language: string;
  text: string;
}

/** The sections of all guides that have a code block, each as `PAGE#Heading`. */
export const SECTIONS = new Map<string, Block[]>();

for (const file of readdirSync(join(DOCS, 'how-to'))) {
  const page = readFileSync(join(DOCS, 'how-to', file), 'utf8').replaceAll('\r', '');
  let section: string;
  for (const [, heading, language, text] of page.matchAll(/^#+ ([^\n]*)|^```(\w*)\n(.*?)^```/gms)) {
    if (heading) section = `${file.replace('.md', '')}#${heading}`;
    else SECTIONS.set(section, [...(SECTIONS.get(section) ?? []), { language, text }]);
  }
}

export function blocksOf(section: string): Block[] {
  if (!SECTIONS.has(section)) throw new Error(`${section} has no code block, or does not exist`);
  return SECTIONS.get(section);
}
