name: gateplan
description: Review a Kubernetes plan on the pull request, and on merge apply only what was reviewed, behind readiness gates.
branding:
  icon: check-square
  color: green

# The defaults are in src/action/inputs.ts, so that "gateplan github" behaves the same without this file.
inputs:
  path:
    description: Files or folders of manifests, one a line. Needs name. Without it, the targets come from the config.
  name:
    description: The name under which the cluster remembers the manifests in path. Keep it the same from run to run.
  namespace:
    description: For objects in path that name none, and for the state. By default, the context's.
  config:
    description: The config that lists the targets. By default, gateplan.yaml.
  target:
    description: Only these targets of the config. By default, all.
  worktree:
    description: Set to true to plan the files on disk, such as those that an earlier step has rendered, and not the commit.
  kubeconfig:
    description: The path of a kubeconfig, or its content from a secret. By default, $KUBECONFIG or ~/.kube/config.
  context:
    description: The kubeconfig context. By default, the target's, or the current one.
  token:
    description: Reads and writes the comment, and moves a deployBranch. Plan and apply must use the same identity.
    default: ${{ github.token }}
  allow:
    description: Risks to accept, each RISK, RISK:Kind/name or RISK:namespace/Kind/name.
  digest:
    description: The digests to apply, one for each target with changes, in place of those on the pull request.
  mode:
    description: plan, apply or drift. By default, it follows from the event.
  apply-unreviewed:
    description: Set to true to apply a push that came from no pull request.
  trust-forks:
    description: Set to true to plan a fork's pull request against the cluster, which shows its author live objects.
  timeout:
    description: How long each gate may take. By default, 10m.
  lock-timeout:
    description: How long to wait for another apply to end. By default, 30m.
  comment-key:
    description: Tells apart uses that have the same sources, as in a matrix of clusters.
  artifact:
    description: Set to false to upload no page of the plan.

outputs:
  digest:
    description: The digest of each target, separated by spaces.
    value: ${{ steps.gateplan.outputs.digest }}
  changes:
    description: true or false. It is unknown if two commits agree and no cluster was seen.
    value: ${{ steps.gateplan.outputs.changes }}
  blocked:
    description: true or false.
    value: ${{ steps.gateplan.outputs.blocked }}
  plan-file:
    description: The path of the plan, as JSON. It holds no secret value.
    value: ${{ steps.gateplan.outputs.plan-file }}
  page-file:
    description: The path of the plan, as one self-contained page of HTML.
    value: ${{ steps.gateplan.outputs.page-file }}

runs:
  using: composite
  steps:
    - name: Build gateplan
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action-build.sh"

    - name: Run gateplan
      id: gateplan
      shell: bash
      # With exec, a cancelled job's signal reaches gateplan, which stops cleanly and frees the lock.
      run: exec node "$GITHUB_ACTION_PATH/dist/gateplan.js" github
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_NAMESPACE: ${{ inputs.namespace }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_WORKTREE: ${{ inputs.worktree }}
        INPUT_KUBECONFIG: ${{ inputs.kubeconfig }}
        INPUT_CONTEXT: ${{ inputs.context }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_ALLOW: ${{ inputs.allow }}
        INPUT_DIGEST: ${{ inputs.digest }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_APPLY_UNREVIEWED: ${{ inputs.apply-unreviewed }}
        INPUT_TRUST_FORKS: ${{ inputs.trust-forks }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_LOCK_TIMEOUT: ${{ inputs.lock-timeout }}
        INPUT_COMMENT_KEY: ${{ inputs.comment-key }}
        INPUT_ARTIFACT: ${{ inputs.artifact }}

    - name: Offer the plan as a page
      if: ${{ !cancelled() && steps.gateplan.outputs.artifact != '' }}
      # The check is about the plan, and must not fail over a full artifact store.
      continue-on-error: true
      uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
      with:
        name: ${{ steps.gateplan.outputs.artifact }}
        path: ${{ steps.gateplan.outputs.page-file }}
