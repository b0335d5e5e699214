// Derives TypeScript types from schemas/ and the table of codes. With --check, fails if the committed ones are out of date.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { compile } from 'json-schema-to-typescript';
import { CODE_TABLE, sections } from './code-table.mjs';

const OUTPUTS = {
  'schemas/config.schema.json': 'src/base/config.generated.ts',
  'schemas/profile.schema.json': 'src/plan/profile.generated.ts',
  'schemas/plan.schema.json': 'src/plan/model.generated.ts',
};

/** The hand-written or generated types that a schema's `tsType` may name. */
const IMPORTS = {
  Code: '../base/codes.js',
  Origin: '../base/problem.js',
  Json: '../kube/json.js',
  LabelSelector: '../kube/kinds.js',
  KubeObject: '../kube/object.js',
  Profile: '../plan/profile.generated.js',
};

for (const [schema, output] of Object.entries(OUTPUTS)) {
  // A reference would generate the profile's types a second time.
  const text = readFileSync(schema, 'utf8').replace('"$ref": "profile.schema.json"', '"tsType": "Profile"');
  const imports = Object.entries(IMPORTS)
    .filter(([name]) => text.includes(`"tsType": "${name}"`))
    .map(([name, from]) => `\nimport type { ${name} } from '${from}';`)
    .join('');
  const source = await compile(JSON.parse(text), schema, {
    bannerComment: `// Generated from ${schema} by \`npm run generate\`.${imports}`,
    ignoreMinAndMaxItems: true,
    format: false,
  });
  emit(output, source.replace(/\/\*\*\n \* (.{1,108})\n \*\//g, '/** $1 */').replace(/^}\n(?!\n)/gm, '}\n\n'));
}

const rows = sections
  .flatMap(({ codes }) => Object.entries(codes))
  .map(([code, { means: _means, waysOn: _waysOn, ...columns }]) => `'${code}': ${JSON.stringify(columns)},`);
emit(
  'src/base/codes.generated.ts',
  `// Generated from ${CODE_TABLE} by \`npm run generate\`.\nexport const CODES = {\n${rows.join('\n')}\n} as const;`,
);

function emit(output, input) {
  const formatted = execFileSync('node_modules/.bin/biome', ['format', `--stdin-file-path=${output}`], {
    input,
    encoding: 'utf8',
  });
  if (!process.argv.includes('--check')) {
    writeFileSync(output, formatted);
  } else if (readFileSync(output, 'utf8') !== formatted) {
    console.error(`${output} is out of date: run \`npm run generate\``);
    process.exitCode = 1;
  }
}
