// `npm run demo [NAME...]`: plans and applies the worked examples on a throwaway cluster.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { styleText } from 'node:util';
import { buildCli } from '../lab/build-cli.js';
import { createScenario, type Scenario } from '../lab/create-scenario.js';
import { type OwnedLab, startLab } from '../lab/start.js';
import { type Example, exampleNames, hasBefore, loadExample, stage } from './examples.js';

const inColour = process.stdout.isTTY && !process.env.NO_COLOR;

function say(style: 'bold' | 'cyan', text: string): void {
  console.log(`\n${inColour ? styleText(style, text) : text}`);
}

/** Runs on our own terminal, so that colour and live progress are what a user would get. */
async function gateplan(s: Scenario, ...args: string[]): Promise<void> {
  const { cli } = s.lab.descriptor;
  if (!cli || 'error' in cli) throw new Error(`gateplan did not build:\n${cli?.error}`);
  say('bold', `$ gateplan ${args.join(' ')}`);
  const { PATH, TERM, NO_COLOR } = process.env;
  const env = { PATH, TERM, NO_COLOR, HOME: s.home, KUBECONFIG: s.kubeconfig };
  const child = spawn(process.execPath, [cli.path, ...args], { cwd: s.dir, env, stdio: 'inherit' });
  const [code, signal] = await once(child, 'exit');
  if (code !== 0) throw new Error(`gateplan ${args[0]} ended with ${code ?? signal}`);
}

async function show(example: Example, lab: OwnedLab): Promise<void> {
  const s = await createScenario(lab);
  try {
    say('bold', `=== ${example.title} (plans/${example.name}) ===`);
    say('cyan', example.summary);
    if (hasBefore(example)) say('cyan', 'Applying before/ out of sight, then committing after/.');
    await stage(example, s);
    await gateplan(s, 'plan', '--out', 'plan.json');
    say('cyan', 'Nothing has been written yet. Now that plan is carried out, each step behind its gate.');
    await gateplan(s, 'apply', 'plan.json');
    say('cyan', 'The cluster matches git, so a second plan is empty.');
    await gateplan(s, 'plan', '--detailed-exitcode');
  } finally {
    await s.close();
  }
}

async function demo(names: string[]): Promise<void> {
  const known = exampleNames();
  const unknown = names.filter((name) => !known.includes(name));
  if (unknown.length > 0) throw new Error(`No example is called ${unknown.join(' or ')}. Try: ${known.join(', ')}`);
  const examples = await Promise.all([...new Set(names.length > 0 ? names : known)].map(loadExample));

  say('cyan', 'Starting a throwaway cluster: a real control plane, with a simulated node and storage driver.');
  const shared = await startLab();
  try {
    const cli = await buildCli(shared.dir);
    shared.descriptor.cli = cli;
    for (const example of examples) {
      const own = example.lab && (await startLab({ ...example.lab, cli }));
      await show(example, own ?? shared).finally(() => own?.stop());
    }
  } finally {
    await shared.stop();
  }
  say('cyan', 'Done. The cluster and its files are gone.');
}

await demo(process.argv.slice(2)).catch((error: Error) => {
  console.error(`demo: ${error.message}`);
  process.exitCode = 1;
});
