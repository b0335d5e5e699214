import { yamlDocuments } from './yaml-text.js';

export interface WorkflowSettings {
  /** The Action's repository and ref, as `uses` takes them. */
  action: string;
  branch: string;
  usesFlux: boolean;
  /** The apply moves a `deployBranch`. */
  pushes: boolean;
  renderCommands: string[];
}

/** Whatever `uses` names gets the clusters' credentials. No repository can have this name, so GitHub runs nothing. */
export const UNCHOSEN_ACTION = '<owner>/gateplan@<commit>';

const expression = (source: string): string => `\${{ ${source} }}`;
const scalar = (text: string): string => yamlDocuments([text]).trimEnd();

const lines = (isWanted: boolean, indent: number, ...texts: string[]): string =>
  isWanted ? texts.map((text) => `\n${' '.repeat(indent)}${text}`).join('') : '';

export function workflowText({ action, branch, usesFlux, pushes, renderCommands }: WorkflowSettings): string {
  const renders = renderCommands.length > 0;
  const gateplan = [
    lines(usesFlux, 6, '- uses: fluxcd/flux2/action@v2.8.8'),
    lines(
      renders,
      6,
      '# Install the program that renders in a step before this one.',
      '- name: Render the manifests',
      '  run: |',
    ),
    lines(renders, 10, ...renderCommands),
    lines(true, 6, `- uses: ${scalar(action)}`, '  with:'),
    lines(renders, 10, 'worktree: true'),
  ].join('');
  return `name: gateplan

on:
  pull_request:
  merge_group:
  push:
    branches: [${JSON.stringify(branch)}]
  schedule:
    - cron: "17 6 * * *"
  workflow_dispatch:
    inputs:
      digest:
        description: The digest to approve and apply, from gateplan's comment
        required: true

permissions:
  contents: read
  pull-requests: write

jobs:
  plan:
    if: github.event_name != 'push' && github.event_name != 'workflow_dispatch'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2${gateplan}
          kubeconfig: ${expression('secrets.GATEPLAN_PLANNER_KUBECONFIG')}

  apply:
    if: github.event_name == 'push' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    # Keep the applier's secret in this environment, and let only ${JSON.stringify(branch)} use it.
    environment: gateplan${lines(pushes, 4, '# To move the branch that Flux follows.', 'permissions:', '  contents: write', '  pull-requests: write')}
    steps:
      - uses: actions/checkout@v5${lines(pushes, 8, 'with:', '  fetch-depth: 0')}${gateplan}
          kubeconfig: ${expression('secrets.GATEPLAN_APPLIER_KUBECONFIG')}
          digest: ${expression('inputs.digest')}
`;
}
