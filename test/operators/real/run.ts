// `npm run test:operators [OPERATOR...] [-- VITEST FLAGS]`. Each operator gets namespaces, and a lab, of its own.
import { rendererPath } from '../../lab/renderers.js';
import { prepareMachine, runEachIsolated } from '../../node/namespaces.js';
import { MYSQL_VERSIONS, mysqlPrefix, prometheusProgram } from '../../node/programs.js';

const OPERATORS = ['cloudnative-pg', 'kubeblocks', 'prometheus', 'csi-hostpath', 'flux'];

if (process.env.GATEPLAN_TEST_OPERATORS) {
  await prepareMachine();
  await prometheusProgram();
  for (const version of MYSQL_VERSIONS) await mysqlPrefix(version);
  await rendererPath();
  process.exitCode = await runEachIsolated('operators', OPERATORS);
} else console.log('Skipped the real operators. GATEPLAN_TEST_OPERATORS names their folder: see docs/lab.md.');
