// `npm run test:node [FILE...] [vitest's options]`
import { readdirSync } from 'node:fs';
import { rendererPath } from '../lab/renderers.js';
import { IS_FULL_RUN } from '../lab/sample.js';
import { prepareMachine, runEachIsolated } from './namespaces.js';
import { argoCdPrefix, MYSQL_VERSIONS, mysqlPrefix, patroniPrefix } from './programs.js';

await prepareMachine();
await argoCdPrefix();
await rendererPath({ helm: 3 });
if (IS_FULL_RUN) await patroniPrefix();
if (IS_FULL_RUN) for (const version of MYSQL_VERSIONS) await mysqlPrefix(version);
const names = readdirSync(import.meta.dirname).flatMap((file) => /^(.+)\.test\.ts$/.exec(file)?.[1] ?? []);
process.exitCode = await runEachIsolated('node', names);
