// What the database must have, held against what it has. Nothing here reads a plan.
import type { Scenario } from '../../lab/scenario.js';
import type { Data } from '../../lab/simulation/databases.js';

/** A fault of gateplan's. Its kind is the harm, and what the user had just done. */
export class Harm extends Error {
  constructor(
    readonly harm: string,
    detail = '',
  ) {
    super(`${harm}${detail && `: ${detail}`}`);
  }
}

/** The writes that some data had, and how many had been acknowledged by then. */
export interface Moment {
  writes: number[];
  acknowledged: number;
}

interface Expected {
  name: string;
  major: number;
  /** Git's, which must have run. */
  migration?: number;
  /** The data has gone back to a moment between this one and `before`. */
  restored?: Moment & { before: number };
}

export class Truth {
  /** As of the last look. */
  last: Moment | undefined;
  private refusals = 0;

  constructor(private readonly s: Scenario) {}

  /** Throws unless git's server has every write that it owes, under the Secret's password. */
  async check({ name, major, migration, restored }: Expected): Promise<void> {
    const { servers, acknowledged } = await this.s.lab.visitDatabases(this.s.namespace);
    const [server, another] = servers;
    if (server?.app !== name || another || !server.image.startsWith(`postgres:${major}.`))
      throw new Harm('the wrong server runs', servers.map(({ app, image }) => `${app} on ${image}`).join());
    const { data } = server;
    if (data.isHalfUpgraded) throw new Harm('a server runs on half-upgraded data');
    this.checkWrites(data, acknowledged, restored);
    if (atob((await this.s.get('Secret', 'login'))?.data.password ?? '') !== data.password)
      throw new Harm('the Secret does not open the data');
    if (new Set(data.migrations).size < data.migrations.length)
      throw new Harm('a migration ran twice', data.migrations.join());
    if (migration && !data.migrations.includes(`${migration}`))
      throw new Harm('a migration never ran', `${migration} is not among ${data.migrations.join()}`);
    this.last = { writes: data.writes, acknowledged };
  }

  /** What servers and Jobs have refused since this was last asked. */
  async newRefusals(): Promise<string[]> {
    const { refusals } = await this.s.lab.visitDatabases(this.s.namespace);
    const fresh = refusals.slice(this.refusals);
    this.refusals = refusals.length;
    return fresh;
  }

  private checkWrites({ writes }: Data, acknowledged: number, restored: Expected['restored']): void {
    const { last } = this;
    if (!last) return;
    const since = Array.from({ length: acknowledged - last.acknowledged }, (_, at) => last.acknowledged + at + 1);
    const lost = (restored?.writes ?? [...last.writes, ...since]).filter((one) => !writes.includes(one));
    if (lost.length > 0) throw new Harm('acknowledged writes are lost', lost.join());
    const later = writes.filter((one) => restored && one >= restored.before && one <= last.acknowledged);
    if (later.length > 0) throw new Harm('the data did not go back', later.join());
  }
}
