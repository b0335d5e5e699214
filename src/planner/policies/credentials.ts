// Data is only as good as the password that opens it.

import { distinct, groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { isCertificateOrItsKey } from '../../kube/certificates.js';
import { managersOf } from '../../kube/field-ownership.js';
import { jsonEqual } from '../../kube/json.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { Annotation, MANAGER } from '../../kube/marks.js';
import { type KubeObject, keyOf, keyOfObject } from '../../kube/object.js';
import { configurationOf } from '../../kube/pods.js';
import { isSecret, type Setting } from '../../kube/variables.js';
import { holdsData, nameOfUser, type Use } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import { firstStartPasswordsOf } from '../data/databases.js';
import { keepsGeneratedParts } from '../desired/generated-values.js';
import { type Facts, subjectFor } from '../facts/facts.js';
import { templatesFor } from '../facts/jobs.js';
import { combine, combineAll, consequence, type Remarks, risk, unchecked } from '../procedure/object-plan.js';

const dataOf = (secret: KubeObject | undefined): Record<string, unknown> =>
  (secret?.data ?? {}) as Record<string, unknown>;

/** The only copy of a value that git does not have is never deleted or overwritten without consent. */
export function checkGeneratedSecrets(facts: Facts, maps: DataMaps): Remarks {
  const { before, after } = maps;
  const isSecret = (object: KubeObject): boolean => isKind(object, Kinds.Secret);
  const touched = [...facts.changes.keys()].flatMap((key) => before.objects.get(key) ?? []).filter(isSecret);
  if (touched.length === 0) return {};
  const remaining = new Set(after.all.filter(isSecret).flatMap((secret) => Object.values(dataOf(secret))));

  const risks = touched.map((secret) => {
    const key = keyOfObject(secret);
    const lost = Object.keys(dataOf(secret)).filter((name) => !remaining.has(dataOf(secret)[name]));
    if (lost.length === 0) return undefined;
    const readers = [...before.objects.values()].filter((one) =>
      configurationOf(one, false).some((ref) => keyOf(ref) === key),
    );
    const opened = readers.flatMap((reader) => before.usesBy(keyOfObject(reader))).filter(holdsData);
    const surviving = opened.filter((use) => !maps.gone.has(use.claimKey));
    const generated = lost
      .filter((name) => !keepsGeneratedParts(facts.desired.get(key), name, String(dataOf(secret)[name])))
      .filter((name) => isOnlyInCluster(facts, secret, name, surviving.length > 0));
    if (generated.length === 0) return undefined;

    // It is part of what is destroyed, so it needs no second kind of consent.
    const readersGo = !readers.some((one) => after.objects.has(keyOfObject(one)));
    const goesWithData = readersGo && opened.length > 0 && surviving.length === 0;
    const subject = subjectFor(facts, secret);
    const verb = after.objects.has(key) ? 'overwrite or remove' : 'delete';
    const { name, namespace } = secret.metadata;
    const ifRenamed =
      readersGo && surviving.length > 0
        ? `If this is a rename, add ${Annotation.movedFrom} as the stranded-data finding shows, and the password goes along.\n`
        : '';
    return combine(
      risk(
        goesWithData ? 'data-loss' : 'credentials',
        subject,
        `The plan would ${verb} the only copy of ${listOf(generated)}, whose value git is not known to have.${whatNeedsIt(opened, surviving)}`,
        after.objects.has(key)
          ? `Save it first: kubectl get secret ${name} -n ${namespace} -o yaml`
          : `${ifRenamed}To keep the Secret, as for a chart's existingSecret: kubectl annotate secret ${name} -n ${namespace} ${Annotation.keep}=true`,
      ),
      consequence(
        'irreversible',
        subject.ref,
        `loses the value of ${listOf(generated)}, which no rollback brings back`,
      ),
    );
  });
  return combineAll(risks);
}

function whatNeedsIt(opened: Use[], surviving: Use[]): string {
  const claimsOf = (uses: Use[]): string => listOf(distinct(uses.map(({ claimName }) => claimName)));
  if (surviving.length > 0) return ` The data on ${claimsOf(surviving)} may need it.`;
  return opened.length > 0 ? ` A backup of ${claimsOf(opened)} may need it.` : '';
}

/** A chart made it up, or something in the cluster filled it in. `opensData` decides where the inventory does not say. */
function isOnlyInCluster({ state, desired }: Facts, secret: KubeObject, name: string, opensData: boolean): boolean {
  // Certificates and tokens are issued again.
  if (secret.type === 'kubernetes.io/service-account-token' || isCertificateOrItsKey(dataOf(secret), name))
    return false;
  const item = state.inventory.get(keyOfObject(secret));
  const managers = managersOf(secret, ['data', name]);
  // A hand edit of a key that git has is drift, which an apply is there to undo.
  const isInGit = name in dataOf(desired.get(keyOfObject(secret))?.manifest);
  if (item && managers.length > 0 && !managers.includes(MANAGER) && !isInGit) return true;
  return item?.generatedKeys?.includes(name) ?? opensData;
}

/** Such a database keeps the password of its first start, and everything that reads the new one is locked out. */
export function checkDatabasePasswords(facts: Facts, { before, after, gone }: DataMaps): Remarks {
  if (before === after) return {};
  const passwordsOf = ({ mounts = [] }: Use): Map<string, Setting> =>
    new Map(mounts.flatMap(({ isDatabase, settings }) => (isDatabase ? [...firstStartPasswordsOf(settings)] : [])));
  const onData = after.uses.filter((use) => holdsData(use) && !gone.has(use.claimKey));
  const remarks = [...groupBy(onData, ({ userKey }) => userKey).values()].flatMap((uses) => {
    const old = new Map(
      uses.flatMap(({ claimKey }) => before.usesOf(claimKey)).flatMap((use) => [...passwordsOf(use)]),
    );
    const passwords = new Map(uses.flatMap((use) => [...passwordsOf(use)]));
    const [{ user }] = uses as [Use];
    return [...passwords].map(([name, { value, source }]) => {
      const was = old.get(name);
      if (!was || (was.value === value && (value !== undefined || jsonEqual(was.source, source)))) return undefined;
      const isRotated =
        source && jsonEqual(was.source, source) && templatesFor(facts, keyOf(source.ref), 'onChange').length > 0;
      if (isRotated) return undefined;
      const subject = subjectFor(facts, user);
      // A value that is simply gone is for the check of what is in use.
      if (was.value === undefined || value === undefined)
        return (
          !jsonEqual(was.source, source) &&
          unchecked(subject, `that ${name} stays the same`, 'one of its two values cannot be read.')
        );
      return risk(
        'credentials',
        subject,
        `${name} changes${source ? `, in ${source.ref.kind}/${source.ref.name}` : ''}, but ${nameOfUser({ user })} reads it only when it creates its data. It would keep the old password, and refuse the new one.`,
        `Change the password in the database itself first${source && isSecret({ source }) ? `, or have a Job do that: ${Annotation.onChange}: Secret/${source.ref.name}` : '.'}`,
      );
    });
  });
  return combineAll(remarks);
}
