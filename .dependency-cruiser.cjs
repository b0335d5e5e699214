// Imports point one way. test/cli/boundary.test.ts checks that only cli/ and action/ print or exit.
const PURE = '^src/(base|kube|plan|planner|gates|report)/';

/** The planner's folders, from the lowest. A plan passes through them in this order: see docs/architecture.md. */
const LAYERS = [
  ...['procedure', 'desired', 'versions', 'facts', 'compare', 'data', 'record', 'checks', 'objects', 'moves'],
  ...['workloads', 'restore-points', 'operators', 'pruning', 'policies', 'steps', 'order', 'reconcilers'],
];

const rule = (name, comment, from, to) => ({ name, comment, severity: 'error', from, to });

module.exports = {
  forbidden: [
    rule('no-cycles', 'Two modules that need each other are one, or hide a third.', {}, { circular: true }),
    rule(
      'commands-are-on-top',
      'A command uses the workspace, never the reverse.',
      { pathNot: '^src/(commands/|cli/|action/|index)' },
      { path: '^src/commands/' },
    ),
    rule(
      'kubernetes-only',
      'kube/ knows nothing of gateplan.',
      { path: '^src/kube/' },
      { path: '^src/', pathNot: '^src/kube/' },
    ),
    rule(
      'pure-folders',
      'Pure code is given what it needs, and reaches for nothing.',
      { path: PURE },
      { path: '^src/', pathNot: PURE },
    ),
    rule(
      'pure-built-ins',
      "Of Node's own modules, pure code may use only those that do no I/O.",
      { path: PURE },
      { dependencyTypes: ['core'], pathNot: '^(node:)?(crypto|path|util)$' },
    ),
    rule(
      'pure-packages',
      'These packages do I/O.',
      { path: PURE },
      { path: 'node_modules/(@kubernetes|isomorphic-git|hpagent|socks|log-update|commander)/' },
    ),
    rule(
      'executor-only-carries-out',
      'What we know of kinds is spent at plan time, where a reviewer sees it.',
      { path: '^src/executor/' },
      { path: '^src/planner/' },
    ),
    ...LAYERS.map((layer, index) =>
      rule(
        `planner-layer-${layer}`,
        'A folder of the planner uses only itself and those below it.',
        { path: `^src/planner/${layer}/` },
        { path: '^src/planner/', pathNot: `^src/planner/(${LAYERS.slice(0, index + 1).join('|')})/` },
      ),
    ),
    rule(
      'unreadable-is-not-empty',
      'A check that takes a failed list for an empty one passes in silence.',
      { path: '^src/planner/.*(checks|policies)[/.]' },
      { path: '^src/planner/facts/or-none' },
    ),
    rule(
      'planner-has-only-layers',
      'A new folder of the planner needs its place among the layers.',
      { path: '^src/planner/[^/]+/', pathNot: `^src/planner/(${LAYERS.join('|')})/` },
      { path: '^src/' },
    ),
    rule(
      'independent-invariants',
      'One mistake must not both make a bad plan and pass it.',
      { path: '^src/plan/invariants' },
      { path: '^src/planner/', reachable: true },
    ),
    rule(
      'cli-is-an-entry',
      'The command line calls the library, never the reverse.',
      { pathNot: '^src/cli/' },
      { path: '^src/cli/' },
    ),
    rule(
      'action-is-an-entry',
      'Only "gateplan github" starts the Action.',
      { pathNot: '^src/(action/|cli/commands/github)' },
      { path: '^src/action/' },
    ),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
};
