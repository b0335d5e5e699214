// Each claim carries the password that opens it, since its database may go, and come back when the Secret has another.

import type { Workload } from '../../kube/kinds.js';
import { refOf } from '../../kube/object.js';
import type { Setting } from '../../kube/variables.js';
import type { LateRecord } from '../../plan/model.js';
import type { Use } from '../data/data-map.js';
import { firstStartPasswordsOf } from '../data/databases.js';
import type { Mount } from '../data/mounts.js';

type Password = Setting & { container: string };

/** What the databases on these claims read at their first start, by the name of each variable. */
export function passwordsOf(uses: Pick<Use, 'mounts'>[]): Map<string, Password> {
  const databases = uses.flatMap(({ mounts = [] }) => mounts).filter(({ isDatabase }) => isDatabase);
  return new Map(
    databases.flatMap(({ settings, container }) =>
      [...firstStartPasswordsOf(settings)].map(([name, one]) => [name, { ...one, container: container.name }] as const),
    ),
  );
}

/** Where the executor finds the passwords of the databases that have these mounts. */
export function latePasswordsOf(user: Workload, mounts: Mount[] | undefined): LateRecord['passwordsOf'] {
  const variables = [...passwordsOf([{ mounts }])].map(([name, { container }]) => [name, container]);
  return variables.length > 0 ? { workload: refOf(user), variables: Object.fromEntries(variables) } : undefined;
}
