#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8';
import { exit, ignoreClosedPipes } from './output.js';
import { runCommand } from './run.js';
import { exitOnSignals } from './signals.js';

// Left to itself, V8 lets the heap of a large plan grow to three times what is in use.
setFlagsFromString('--heap-growing-percent=15');
ignoreClosedPipes();
exitOnSignals();
await runCommand(process.argv.slice(2), process);
await exit();
