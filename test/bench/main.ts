// `npm run bench [CASE...]`: prints a Markdown table, a row as soon as it is known.
import { availableParallelism, cpus } from 'node:os';
import { CASES } from './cases.js';
import { RUNS } from './measure.js';

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CASES);
const unknown = names.filter((name) => !(name in CASES));
if (unknown.length > 0) {
  console.error(`bench: no case is called ${unknown.join(' or ')}. Try: ${Object.keys(CASES).join(', ')}`);
  process.exit(1);
}

console.log(
  `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}, medians of ${RUNS} runs.\n`,
);
console.log('| Case | gateplan | Peer | Result | Goal |\n|---|---|---|---|---|');
for (const name of names) {
  for (const row of await CASES[name]()) {
    console.log(
      `| ${[row.name, row.gateplan, row.peer ?? '', row.result, `${row.goal}, ${row.isMet ? 'met' : 'missed'}`].join(' | ')} |`,
    );
  }
}
