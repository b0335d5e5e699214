// What the plans that were applied have told their reader.
import type { KubeObject } from '../lab/api.js';

/** One target of a plan, as its JSON has it. */
export type ShownPlan = KubeObject;

export class Said {
  constructor(private readonly plans: ShownPlan[]) {}

  /** A risk that was allowed, or a warning, with one of these codes, on an object of that name or with it in its text. */
  finding(codes: string[], name?: string): boolean {
    const mentions = ({ object, message }: KubeObject) =>
      !name || object?.name === name || message.split(/[\s,/()]+|\.(?:\s|$)/).includes(name);
    return this.all('findings').some((one) => codes.includes(one.code) && one.allowed !== false && mentions(one));
  }

  /** A PVC has one row. It has the worst fate, and its text has the others. */
  row(fates: string[], name: string): boolean {
    const says = ({ fate, message }: KubeObject) =>
      fates.some((one) => one === fate || message.includes(`; it also ${one} `));
    return this.all('data').some((row) => row.object.name === name && says(row));
  }

  restores(claim: string): boolean {
    const isRestored = ({ object, message }: KubeObject) => object.name === claim && message.includes('goes back to');
    return this.finding(['data-loss']) && this.all('data').some(isRestored);
  }

  rebuilds(claim: string): boolean {
    return this.all('data').some(({ object, message }) => object.name === claim && message.includes('is rebuilt'));
  }

  consequence(name: string): boolean {
    return this.all('consequences').some(({ object }) => object.name === name);
  }

  runsJob(): boolean {
    return this.all('steps').some(({ action, object }) => action?.type === 'create' && object.kind === 'Job');
  }

  /** The user has allowed a version to start on data that a Job has changed. */
  goesBackOnJob(): boolean {
    return this.all('findings').some(
      ({ code, allowed, message }) =>
        code === 'data-loss' && allowed && /Job\/\S+ has already started on|Work on its data has begun/.test(message),
    );
  }

  private all(part: string): KubeObject[] {
    return this.plans.flatMap((plan) => plan[part]);
  }
}
