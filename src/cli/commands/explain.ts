import type { Command } from 'commander';
import type { Terminal } from '../terminal.js';

export function addExplain(program: Command, terminal: Terminal): void {
  program
    .command('explain')
    .description("say what a finding's or an error's code means, and the ways on; needs no cluster")
    .argument('<code>', 'as the output shows it, in [brackets]')
    .addHelpText('after', '\nExample:\n  gateplan explain stranded-data')
    .action(async (code: string) => {
      const { explain } = await import('../../commands/explain.js');
      const { text, pages } = await explain(code.replace(/^\[|]$/g, ''));
      const more = pages.length > 0 ? ['', 'In the manual:', ...pages.map((page) => `  ${page}`)] : [];
      terminal.stdout.write(`${[text, ...more].join('\n')}\n`);
    });
}
