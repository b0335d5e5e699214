// Finds and writes our one comment on a pull request, and decides whether to believe it.
import type { Problem } from '../base/problem.js';
import { type CommentBody, isBodyOf, parseBody } from './comment-body.js';
import { type GitHubApi, GitHubError, undefinedIfDenied } from './github-api.js';

interface Comment {
  id: number;
  node_id?: string;
  body?: string;
  user: { login: string } | null;
  created_at: string;
  updated_at: string;
}

interface Actor {
  __typename: string;
  login: string;
}

interface Edits {
  node: { lastEditedAt: string | null; author: Actor | null; editor: Actor | null } | null;
}

/** `edited`: it is ours, but someone else has changed it since we last did. */
export type FoundComment =
  { status: 'missing' | 'edited'; body?: undefined } | { status: 'trusted'; body: CommentBody };

const DEFAULT_IDENTITY = 'github-actions[bot]';
const EDITS = `query ($id: ID!) {
  node(id: $id) { ... on IssueComment { lastEditedAt author { __typename login } editor { __typename login } } }
}`;

export class Comments {
  private identity?: Promise<string>;

  constructor(
    private readonly api: GitHubApi,
    private readonly repository: string,
    readonly use: string,
    private readonly warn: (problem: Problem) => void,
  ) {}

  async read(pull: number): Promise<FoundComment> {
    return this.judge(await this.find(pull));
  }

  /** `compose` is given the comment as it is just before the write. It returns undefined to leave it so. */
  async write(pull: number, compose: (found: FoundComment) => Promise<string | undefined>): Promise<void> {
    for (let tries = 1; ; tries++) {
      const comment = await this.find(pull);
      const body = await compose(await this.judge(comment));
      if (body === undefined) return;
      const issues = `/repos/${this.repository}/issues`;
      try {
        if (comment) await this.api.request('PATCH', `${issues}/comments/${comment.id}`, { body });
        else await this.api.request('POST', `${issues}/${pull}/comments`, { body });
        return;
      } catch (error) {
        // A post whose answer was lost may have landed, and a comment may have just been deleted: look again.
        const mayHaveMoved = error instanceof GitHubError && (comment ? error.status === 404 : error.isTransient);
        if (!mayHaveMoved || tries === 3) throw error;
      }
    }
  }

  private async find(pull: number): Promise<Comment | undefined> {
    const all = await this.api.list<Comment>(`/repos/${this.repository}/issues/${pull}/comments`);
    const marked = all.filter(({ body = '' }) => isBodyOf(this.use, body));
    if (marked.length === 0) return undefined;
    this.identity ??= this.whoAmI();
    const login = await this.identity;
    return marked.find(({ user }) => user?.login === login);
  }

  /** REST names only a person. The token of a workflow or an app gets a 403 there, and its name from GraphQL. */
  private async whoAmI(): Promise<string> {
    const person = await this.api.request<{ login: string }>('GET', '/user').catch(undefinedIfDenied);
    if (person) return person.login;
    const app = await this.api.query<{ viewer: Actor }>('query { viewer { login } }').catch(undefinedIfDenied);
    return app ? app.viewer.login.replace(/(\[bot\])?$/, '[bot]') : DEFAULT_IDENTITY;
  }

  /** Anyone who can write to the repository can edit any comment, and REST still shows it as its author's. */
  private async judge(comment: Comment | undefined): Promise<FoundComment> {
    if (!comment) return { status: 'missing' };
    const trusted = { status: 'trusted', body: parseBody(comment.body ?? '') } as const;
    const edits =
      comment.node_id && (await this.api.query<Edits>(EDITS, { id: comment.node_id }).catch(undefinedIfDenied));
    if (!edits) {
      const message = 'GitHub does not say who last edited the comment, so it is trusted for its author alone.';
      if (comment.updated_at !== comment.created_at) this.warn({ code: 'editor-unknown', message });
      return trusted;
    }
    if (!edits.node) return { status: 'missing' };
    const { lastEditedAt, author, editor } = edits.node;
    const isOwnEdit = editor && editor.login === author?.login && editor.__typename === author.__typename;
    return lastEditedAt === null || isOwnEdit ? trusted : { status: 'edited' };
  }
}
