// A scenario's repository as a project on the stand-in for GitHub: pull requests, merges, and the jobs that they start.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { entryOf, type Scenario } from './create-scenario.js';
import { BOT, type GitHub, type Pull, REPOSITORY, startGitHub } from './github.js';
import { type ActionCall, type ActionRun, runAction } from './github-runner.js';
import { createRepository, type Files } from './repository.js';
import { IS_FULL_RUN } from './sample.js';

/** Running one again is a rerun. */
export interface Trigger {
  name: string;
  commit: string;
  ref: string;
  payload: object;
}

export interface JobOptions extends Partial<Pick<ActionCall, 'inputs' | 'token' | 'onStep'>> {
  /** In place of the scenario's `path`, `name` and `namespace`. */
  source?: Record<string, string>;
  /** Runs action.yml's scripts, as `onStep` and a full run do. Otherwise the command runs in the test's process. */
  inShell?: boolean;
  /** Checks out all of the history, from this URL. */
  origin?: string;
}

export class Project {
  /** `action`: the folder that holds action.yml. */
  static async start(s: Scenario, action: string): Promise<Project> {
    const github = await startGitHub();
    s.defer(github.close);
    await s.commit({ 'README.md': 'A shop\n' });
    return new Project(s, action, github);
  }

  private constructor(
    private readonly s: Scenario,
    private readonly action: string,
    readonly github: GitHub,
  ) {}

  async open(files: Files, from = REPOSITORY): Promise<Pull> {
    const number = this.github.pulls.length + 1;
    const sha = await this.s.git(['rev-parse', 'main']);
    const head = { sha, ref: `change-${number}`, repo: { full_name: from } };
    const pull: Pull = {
      number,
      state: 'open',
      merged_at: null,
      merge_commit_sha: null,
      head,
      base: { sha, ref: 'main' },
    };
    this.github.pulls.push(pull);
    await this.s.git(['branch', head.ref]);
    await this.push(pull, files);
    return pull;
  }

  async push(pull: Pull, files: Files): Promise<void> {
    await this.s.git(['switch', pull.head.ref]);
    pull.head.sha = await this.s.commit(files);
    await this.s.git(['switch', 'main']);
  }

  /** The event for the pull request as it is now, with a fresh test merge. */
  async check(pull: Pull, name = 'pull_request'): Promise<Trigger> {
    const { git } = this.s;
    await git(['switch', '--detach', 'main']);
    await git(['merge', '--no-ff', '--message', 'Test merge', pull.head.sha]);
    const commit = await git(['rev-parse', 'HEAD']);
    await git(['switch', 'main']);
    pull.merge_commit_sha = commit;
    const payload = { action: 'synchronize', pull_request: structuredClone(pull) };
    return { name, commit, ref: `refs/pull/${pull.number}/merge`, payload };
  }

  async merge(pull: Pull, how: 'merge' | 'squash' = 'merge'): Promise<Trigger> {
    await this.s.git(['merge', ...(how === 'squash' ? ['--squash'] : ['--no-ff', '--no-commit']), pull.head.sha]);
    const commit = await this.s.commit({}, `Change the shop (#${pull.number})`);
    Object.assign(pull, { state: 'closed', merged_at: new Date().toISOString(), merge_commit_sha: commit });
    return this.onMain('push');
  }

  async onMain(name: string, payload: object = {}): Promise<Trigger> {
    const [commit = '', message] = (await this.s.git(['log', '-1', '--format=%H%n%s', 'main'])).split('\n');
    return {
      name,
      commit,
      ref: 'refs/heads/main',
      payload: { ...(name === 'push' && { head_commit: { message } }), ...payload },
    };
  }

  /** In a shallow checkout, as actions/checkout makes. */
  async run({ name, commit, ref, payload }: Trigger, options: JobOptions = {}): Promise<ActionRun> {
    const { s } = this;
    const scratch = mkdtempSync(join(s.home, 'job-'));
    const checkout = await createRepository(join(scratch, 'workspace'));
    await checkout.git(['remote', 'add', 'origin', options.origin ?? s.dir]);
    await checkout.git(['fetch', ...(options.origin ? [] : ['--depth=1']), s.dir, commit]);
    await checkout.git(['switch', '--detach', commit]);
    const event = join(scratch, 'event.json');
    writeFileSync(event, JSON.stringify({ repository: { default_branch: 'main' }, ...payload }));
    const { source = { path: 'deploy', name: 'app', namespace: s.namespace }, token = 'workflow-token' } = options;
    return runAction({
      path: this.action,
      workspace: checkout.dir,
      scratch,
      token,
      onStep: options.onStep,
      inProcess: options.inShell || options.onStep || IS_FULL_RUN ? undefined : entryOf(s.lab),
      inputs: { ...source, kubeconfig: s.kubeconfig, ...options.inputs },
      env: {
        PATH: s.env.PATH ?? process.env.PATH,
        HOME: s.home,
        GITHUB_API_URL: this.github.url,
        GITHUB_SERVER_URL: 'https://github.example',
        GITHUB_REPOSITORY: REPOSITORY,
        GITHUB_WORKFLOW_REF: `${REPOSITORY}/.github/workflows/deploy.yml@${ref}`,
        GITHUB_ACTOR: 'dana',
        GITHUB_RUN_ID: '7',
        GITHUB_EVENT_NAME: name,
        GITHUB_EVENT_PATH: event,
        GITHUB_SHA: commit,
        GITHUB_REF: ref,
      },
    });
  }

  /** The bodies of the workflow's own comments. */
  commentsOn({ number }: Pull): string[] {
    return this.github.comments.filter(({ pull, author }) => pull === number && author === BOT).map(({ body }) => body);
  }
}
