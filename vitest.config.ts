import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const cores = availableParallelism();

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/unit/**/*.test.ts'],
          testTimeout: 30_000,
          isolate: false,
          maxWorkers: cores,
          sequence: { groupOrder: 0 },
        },
      },
      {
        test: {
          name: 'cluster',
          include: ['test/cluster/**/*.test.ts'],
          globalSetup: ['test/lab/global-setup.ts'],
          testTimeout: 180_000,
          hookTimeout: 120_000,
          // These tests mostly wait, so there are more workers than cores. All share one API server, hence the caps.
          maxWorkers: Math.min(cores + 1, 6),
          maxConcurrency: 4,
          sequence: { groupOrder: 1 },
        },
      },
      // Only test/node/run.ts sets this, inside the namespaces that these tests need.
      ...(process.env.GATEPLAN_NODE_SCRATCH
        ? [{ test: { name: 'node', include: ['test/node/*.test.ts'], testTimeout: 400_000, hookTimeout: 400_000 } }]
        : []),
    ],
  },
});
