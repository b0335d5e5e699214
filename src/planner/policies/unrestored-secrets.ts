import { listOf } from '../../base/wording.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { describeRef } from '../../kube/object.js';
import type { Facts } from '../facts/facts.js';
import { combineAll, type Remarks, warn } from '../procedure/object-plan.js';
import { hasPassword, textsOf } from '../restore-points/clients-passwords.js';

/** `snapshot restore` leaves a password where nothing shows that it is the database's. */
export function warnOfUnrestoredSecrets({ command, desired, unselected, reader }: Facts): Remarks {
  if (!command) return {};
  const secrets = [...desired.values(), ...unselected.values()].filter(({ ref }) => isKind(ref, Kinds.Secret));
  const warnings = secrets
    .filter(({ key }) => desired.has(key))
    .map((secret) => {
      const gone = textsOf(reader.live(secret.ref)).filter((text) => text && !textsOf(secret.manifest).includes(text));
      const others = secrets.filter(({ manifest }) =>
        textsOf(manifest).some((text) => gone.some((one) => hasPassword(text, one))),
      );
      const message = `${listOf(others.map(({ ref }) => describeRef(ref)))} has a password that this Secret gives up, and keeps it: nothing shows that it is for this database.`;
      return (
        others.length > 0 &&
        warn('config-unnoticed', secret, message, 'If it is, its readers are locked out until the next apply.')
      );
    });
  return combineAll(warnings);
}
