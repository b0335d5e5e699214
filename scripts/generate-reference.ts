// Writes the reference pages that follow from the code. With --check, fails if the committed ones are out of date.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import type { Command, Option } from 'commander';
import { createProgram } from '../src/cli/program.js';
import { sections } from './code-table.mjs';

interface Schema {
  description?: string;
  type?: string;
  $ref?: string;
  tsType?: string;
  const?: unknown;
  enum?: unknown[];
  oneOf?: Schema[];
  items?: Schema;
  required?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  definitions?: Record<string, Schema>;
}

const table = (headings: string[], rows: string[][]): string =>
  [headings, headings.map(() => '---'), ...rows]
    .map((row) => `| ${row.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`)
    .join('\n');

function optionTable(options: Option[]): string {
  const meaning = ({ description, argChoices }: Option): string =>
    description + (argChoices ? `: ${argChoices.join(', ')}` : '');
  return table(
    ['Flag', 'Meaning'],
    options.map((option) => [`\`${option.flags}\``, meaning(option)]),
  );
}

function afterwordOf(command: Command): string {
  let text = '';
  command.configureOutput({ writeOut: (more) => (text += more) });
  command.outputHelp();
  return `\`\`\`text\n${text.slice(command.helpInformation().length).trim()}\n\`\`\``;
}

function commandsPage(): string[] {
  const program = createProgram();
  const shared = new Map<string, Option[]>();
  const commands = program.commands.flatMap((command) => [command, ...command.commands]);
  const sections = commands.flatMap((command) => {
    const name = command.parent === program ? command.name() : `${command.parent?.name()} ${command.name()}`;
    const options = command.options.filter(({ hidden }) => !hidden);
    const groups = [...new Set(options.flatMap(({ helpGroupHeading }) => helpGroupHeading?.replace(':', '') ?? []))];
    for (const group of groups.filter((name) => !shared.has(name))) {
      shared.set(
        group,
        options.filter(({ helpGroupHeading }) => helpGroupHeading === `${group}:`),
      );
    }
    const own = options.filter(({ helpGroupHeading }) => !helpGroupHeading);
    const links = groups.map((group) => `[${group.toLowerCase()}](#${group.toLowerCase().replaceAll(' ', '-')})`);
    return [
      `## ${name}`,
      `\`gateplan ${name} ${command.usage()}\`: ${command.description()}.${links.length > 0 ? ` Takes the ${links.join(' and the ')} flags.` : ''}`,
      ...(own.length > 0 ? [optionTable(own)] : []),
      afterwordOf(command),
    ];
  });
  const groups = [...shared].flatMap(([group, options]) => [`## ${group}`, optionTable(options)]);
  return [
    '# Commands',
    'Results go to stdout, and progress and diagnostics to stderr.',
    afterwordOf(program),
    ...sections,
    ...groups,
  ];
}

function typeOf(schema: Schema): string {
  const { $ref, oneOf, items, additionalProperties: values } = schema;
  const name = $ref?.replace(/.*\//, '').replace('profile.schema.json', 'Profile');
  if (name) return `[${name}](#${name.toLowerCase()})`;
  if (oneOf) return oneOf.map(typeOf).join(', ');
  if (schema.enum || 'const' in schema)
    return (schema.enum ?? [schema.const]).map((value) => `\`${value}\``).join(', ');
  if (items) return `list of ${typeOf(items)}`;
  if (typeof values === 'object') return `map of ${typeOf(values)}`;
  const fields = Object.keys(schema.properties ?? {}).map((field) => `\`${field}\``);
  return fields.length > 0
    ? `object with ${fields.join(', ')}`
    : [schema.tsType ?? schema.type ?? 'any'].flat().join(' or ');
}

function schemaSections(file: string, title: string): string[] {
  const root: Schema = JSON.parse(readFileSync(file, 'utf8'));
  return Object.entries({ [title]: root, ...root.definitions }).flatMap(([name, schema]) => {
    const rows = Object.entries(schema.properties ?? {}).map(([field, one]) => [
      `\`${field}\`${schema.required?.includes(field) ? '' : '?'}`,
      typeOf(one),
      one.description ?? '',
    ]);
    return [
      `## ${name}`,
      schema.description ?? [],
      rows.length > 0 ? table(['Field', 'Type', 'Meaning'], rows) : `Type: ${typeOf(schema)}.`,
    ].flat();
  });
}

function codesPage(): string[] {
  return [
    '# Finding and error codes',
    "Each finding and error has a code: in [brackets] in text, and as `code` in JSON. Codes are stable, and wording is not. `gateplan explain CODE` prints an entry from this page. [The glossary](../concepts/glossary.md) explains gateplan's own words.",
    ...sections.flatMap(({ section, intro, codes }) => [
      `## ${section}`,
      ...(intro ? [intro] : []),
      ...Object.entries(codes).flatMap(([code, { means, waysOn, needsCluster }]) => [
        `### \`${code}\``,
        needsCluster === true ? `${means} Only a plan against a cluster shows it.` : means,
        `Ways on: ${waysOn}`,
      ]),
    ]),
  ];
}

const OPTIONAL = 'A field marked ? is optional.';
const PAGES = {
  codes: codesPage(),
  commands: commandsPage(),
  config: [
    '# gateplan.yaml',
    `From [the config's schema](../../schemas/config.schema.json) and [the profile's](../../schemas/profile.schema.json). ${OPTIONAL}`,
    ...schemaSections('schemas/config.schema.json', 'Config'),
    ...schemaSections('schemas/profile.schema.json', 'Profile'),
  ],
  'plan-format': [
    '# The plan format',
    `What \`plan --out\` and \`--format json\` write, from [its schema](../../schemas/plan.schema.json). ${OPTIONAL}`,
    ...schemaSections('schemas/plan.schema.json', 'Plan'),
  ],
};

for (const [name, blocks] of Object.entries(PAGES)) {
  const file = `docs/reference/${name}.md`;
  const text = `<!-- Generated by \`npm run generate\`. -->\n\n${blocks.join('\n\n')}\n`;
  if (!process.argv.includes('--check')) {
    writeFileSync(file, text);
  } else if (!existsSync(file) || readFileSync(file, 'utf8') !== text) {
    console.error(`${file} is out of date: run \`npm run generate\``);
    process.exitCode = 1;
  }
}
