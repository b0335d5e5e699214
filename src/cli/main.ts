#!/usr/bin/env node
import { CommanderError } from 'commander';
import { failureOf } from './failure.js';
import { exit, ignoreClosedPipes, printProblems } from './output.js';
import { createProgram } from './program.js';
import { exitOnSignals } from './signals.js';

ignoreClosedPipes();
exitOnSignals();
try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode;
  } else {
    const failure = failureOf(error);
    await printProblems(failure.problems);
    if (process.env.GATEPLAN_DEBUG === '1') console.error(error);
    process.exitCode = failure.exitCode;
  }
}
await exit();
