// Data is only as good as the password that opens it.

import type { Application } from '../../base/application.js';
import { distinct, groupBy } from '../../base/grouping.js';
import { listOf, shellQuoted } from '../../base/wording.js';
import { ArgoCd, keepsIgnoredFieldsOf } from '../../kube/argocd.js';
import { isCertificateOrItsKey } from '../../kube/certificates.js';
import { managersOf } from '../../kube/field-ownership.js';
import { jsonEqual } from '../../kube/json.js';
import { isKind, itemsOf, Kinds } from '../../kube/kinds.js';
import { Annotation, MANAGER, PASSWORD_PREFIX } from '../../kube/marks.js';
import { type KubeObject, keyOf, keyOfObject } from '../../kube/object.js';
import { configurationOf } from '../../kube/pods.js';
import { isSecret, type Setting } from '../../kube/variables.js';
import { type Fit, fitOfPassword } from '../../plan/password-marks.js';
import { readReceipt } from '../../plan/receipts.js';
import { type DataMap, holdsData, nameOfUser, namesOfClaims, type Use } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import { firstStartPasswordsIn } from '../data/databases.js';
import { changedSourceOf, sourcesOf } from '../data/secret-sources.js';
import { reasonToCreateOnly } from '../desired/create-only.js';
import type { Desired } from '../desired/desired.js';
import { generatedKeysOf, keepsGeneratedParts } from '../desired/generated-values.js';
import { newValuesRefOf } from '../desired/template-job.js';
import { type Facts, subjectFor } from '../facts/facts.js';
import { templatesFor } from '../facts/jobs.js';
import { manners } from '../facts/reconciled.js';
import { changesApplication } from '../facts/reconciler-view.js';
import {
  combine,
  combineAll,
  consequence,
  hasFindings,
  type Remarks,
  risk,
  unchecked,
} from '../procedure/object-plan.js';
import { passwordsOf } from '../record/passwords.js';
import { pointMarkOf, secretRefOf } from '../record/restore-points.js';
import { recordedVersionsOn } from '../record/versions.js';
import type { Alike } from './once-per.js';

const dataOf = (secret: KubeObject | undefined): Record<string, unknown> =>
  (secret?.data ?? {}) as Record<string, unknown>;

/** The only copy of a value that git does not have is never deleted or overwritten without consent. */
export function checkGeneratedSecrets(facts: Facts, maps: DataMaps): Remarks {
  const { before, after } = maps;
  const isSecret = (object: KubeObject): boolean => isKind(object, Kinds.Secret);
  const touched = [...facts.changes.keys()].flatMap((key) => before.objects.get(key) ?? []).filter(isSecret);
  if (touched.length === 0) return {};
  const remaining = new Set(after.all.filter(isSecret).flatMap((secret) => Object.values(dataOf(secret))));
  return combineAll(touched.map((secret) => checkSecret(facts, maps, secret, remaining)));
}

/** `remaining`: the values that any Secret has after the plan. */
function checkSecret(
  facts: Facts,
  { before, after, gone }: DataMaps,
  secret: KubeObject,
  remaining: Set<unknown>,
): Remarks {
  const [key, data] = [keyOfObject(secret), dataOf(secret)];
  const lost = Object.keys(data).filter((name) => !remaining.has(data[name]));
  if (lost.length === 0) return {};
  const readsIt = (object: KubeObject): boolean => configurationOf(object, false).some((ref) => keyOf(ref) === key);
  const readers = [...before.objects.values()].filter(readsIt).map(keyOfObject);
  const opened = readers.flatMap((reader) => before.usesBy(reader)).filter(holdsData);
  const surviving = opened.filter((use) => !gone.has(use.claimKey));
  const generated = lost
    .filter((name) => !keepsGeneratedParts(facts.desired.get(key), name, String(data[name])))
    .filter((name) => isOnlyInCluster(facts, secret, name, surviving.length > 0));
  if (generated.length === 0) return {};

  // A Secret that goes with its data is part of what is destroyed, and needs no second kind of consent.
  const readersGo = !readers.some((reader) => after.objects.has(reader));
  const goesWithData = readersGo && opened.length > 0 && surviving.length === 0;
  const [subject, stays] = [subjectFor(facts, secret), after.objects.has(key)];
  const message = `The plan would ${stays ? 'overwrite or remove' : 'delete'} the only copy of ${listOf(generated)}, whose value git is not known to have.${whatNeedsIt(opened, surviving)}`;
  const next = howToKeep(secret, stays, readersGo && surviving.length > 0);
  return combine(
    risk(goesWithData ? 'data-loss' : 'credentials', subject, message, next),
    consequence('irreversible', subject.ref, `loses the value of ${listOf(generated)}, which no rollback brings back`),
  );
}

function howToKeep({ metadata: { name, namespace } }: KubeObject, stays: boolean, mayBeRename: boolean): string {
  if (stays) return `Save it first: kubectl get secret ${name} -n ${namespace} -o yaml`;
  const ifRenamed = `If this is a rename, add ${Annotation.movedFrom} as the stranded-data finding shows, and the password goes along.\n`;
  return `${mayBeRename ? ifRenamed : ''}To keep the Secret, as for a chart's existingSecret: kubectl annotate secret ${name} -n ${namespace} ${Annotation.keep}=true`;
}

function whatNeedsIt(opened: Use[], surviving: Use[]): string {
  if (surviving.length > 0) return ` The data on ${namesOfClaims(surviving)} may need it.`;
  return opened.length > 0 ? ` A backup of ${namesOfClaims(opened)} may need it.` : '';
}

/** Whether a chart made the value up, or something in the cluster filled it in. `opensData` decides where the inventory does not say. */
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

/** Once the Secret has gone, nothing can finish the change, and the claims' records may be of the wrong password. */
export function checkAbandonedRotations({ state, changes }: Facts, { after, before, gone }: DataMaps): Remarks {
  const abandoned = [...changes].filter(
    ([key, { action }]) => action === 'delete' && readReceipt(state, 'rotation', key),
  );
  if (before === after || before.uses.every((use) => !holdsData(use) || gone.has(use.claimKey))) return {};
  const risks = abandoned.map(([, { object: ref }]) => {
    const message = `An apply was cut short while it changed this Secret's values in the database, whose data stays. It may have the old ones, or those in Secret/${newValuesRefOf(ref).name}.`;
    return risk('credentials', { ref }, message, 'Finish that change first, by an apply of the commit that made it.');
  });
  return combineAll(risks);
}

/** Most databases keep the password of their first start, and everything that reads the new one is locked out. */
export async function checkDatabasePasswords(facts: Facts, { before, after, gone }: DataMaps): Promise<Remarks> {
  const isUnchanged = before === after && facts.moves.byDestination.size === 0;
  // An edit of a SOPS file that cannot be decrypted shows in no object.
  if (isUnchanged && ![...facts.desired.values()].some(({ isSealed }) => isSealed)) return {};
  const onData = after.uses.filter((use) => holdsData(use) && !gone.has(use.claimKey));
  const checks = [...groupBy(onData, ({ userKey }) => userKey).values()].flatMap((uses) => {
    const old = passwordsOf(uses.flatMap(({ claimKey }) => before.usesOf(claimKey)));
    return [...passwordsOf(uses), ...passwordsToCome(after, uses)].map(async ([name, is]) => {
      const password = { uses: uses as Alike<Use>, name, was: old.get(name), is };
      const compared = isUnchanged ? {} : await checkPassword(facts, before, password);
      const isRefused = compared.findings?.some(({ risk }) => risk === 'credentials');
      return (!isRefused && (await checkSource(facts, { before, after }, password))) || compared;
    });
  });
  return combineAll(await Promise.all(checks));
}

/** A database may take all the keys of a Secret that is not there to read. What fills that Secret in may name them. */
function passwordsToCome(after: DataMap, uses: Use[]): [string, Setting][] {
  const containers = distinct(
    uses.flatMap(({ mounts = [] }) => mounts.flatMap((one) => (one.isDatabase ? one.container : []))),
  );
  const refs = containers
    .flatMap(({ envFrom }) => itemsOf(envFrom).flatMap(({ secretRef }) => secretRef?.name ?? []))
    .map((name) => ({ ...Kinds.Secret, namespace: uses[0]?.user.metadata.namespace, name }))
    .filter((ref) => !after.get(ref));
  return refs.flatMap((ref) =>
    firstStartPasswordsIn(JSON.stringify(sourcesOf(after, ref).map(({ spec }) => spec))).map(
      (key): [string, Setting] => [key, { source: { ref, key } }],
    ),
  );
}

/** The value that a controller will put in the Secret, or that only SOPS could show, cannot be compared. */
async function checkSource(
  facts: Facts,
  { before, after }: Pick<DataMaps, 'before' | 'after'>,
  { uses, name, is: { source } }: PasswordUse,
): Promise<Remarks | undefined> {
  if (
    !source ||
    !isSecret({ source }) ||
    uses.every(
      ({ claimKey, claim }) =>
        before.usesOf(claimKey).length === 0 && !claim?.metadata.annotations?.[PASSWORD_PREFIX + name],
    )
  )
    return undefined;
  const report = (reason: string, next: string): Remarks =>
    unchecked(subjectFor(facts, uses[0].user), `that ${name} stays the same`, reason, next);
  const filler = changedSourceOf(before, after, source.ref, source.key);
  if (filler)
    return report(
      `${nameOfUser({ user: filler })} fills in Secret/${source.ref.name}, and it or its store changes.`,
      COMPARE_BY_HAND,
    );
  const inGit = facts.desired.get(keyOf(source.ref));
  if (inGit && isMadeUpAgain(facts, inGit, source.key))
    return risk(
      'credentials',
      inGit,
      `The chart makes up ${source.key} anew when ${manners(inGit.application as Application).name} applies this change. ${nameOfUser(uses[0])} reads ${name} only when it creates its data, so it would refuse the new one.`,
      'Give the live password in the values, or name a Secret that has it.',
    );
  const isEdited =
    inGit?.isSealed &&
    !facts.reader.isAssumed &&
    (await facts.reconciled?.base?.differsIn(inGit.application, [inGit.origin.file]));
  return isEdited
    ? report(`${inGit.origin.file} has changed, and SOPS has no key for it.`, 'Give gateplan a key.')
    : undefined;
}

/** Unlike gateplan, a reconciler keeps no value that a chart has made up. */
function isMadeUpAgain(facts: Facts, secret: Desired, key: string): boolean {
  const { application, unstablePaths, isOnlyCreated } = secret;
  if (!application?.object || isOnlyCreated || reasonToCreateOnly(secret)) return false;
  if (!unstablePaths.some((path) => jsonEqual(path, ['data', key]))) return false;
  // Flux answers a chart's lookup, which takes a cluster. Argo CD never does.
  const mayBeKept = isKind(application.ref, ArgoCd.Application)
    ? keepsIgnoredFieldsOf(application.object, secret.ref)
    : facts.reader.isAssumed || application.release?.isCurrent;
  return !mayBeKept && changesApplication(facts, application);
}

const COMPARE_BY_HAND =
  'The database reads it only when it creates its data. Make sure that the new value is the old one, or change the password in the database first.';

/** One variable of one database. `was`: what the users of its claims read before the plan, if they have any. */
interface PasswordUse {
  uses: Alike<Use>;
  name: string;
  was: Setting | undefined;
  is: Setting;
}

async function checkPassword(facts: Facts, before: DataMap, password: PasswordUse): Promise<Remarks> {
  const { uses, name, was, is } = password;
  const starting = uses.filter(({ isActive }) => isActive);
  // What the database reads today says nothing of a snapshot's data.
  const snapshot = starting
    .map(({ claimKey }) => facts.moves.byDestination.get(claimKey)?.snapshot)
    .find((one) => one?.metadata.annotations?.[PASSWORD_PREFIX + name] !== undefined);
  const isRestored = snapshot !== undefined;
  const isCompared = was?.value !== undefined && is.value !== undefined && !isRestored;
  const change = isCompared ? checkChange(facts, password) : {};
  if (hasFindings(change)) return change;
  // A claim that was at rest has missed every change since.
  const judged = starting.filter((use) => !isCompared || !before.usesOf(use.claimKey).some(({ isActive }) => isActive));
  const fits = await Promise.all(judged.map((use) => fitOn(facts, before, use, password)));
  const refused = judged.filter((_, at) => fits[at] === 'refused');
  const subject = subjectFor(facts, uses[0].user);
  if (refused.length > 0) {
    const message = `${name}${placeOf(is)} is not the password that opens ${isRestored ? 'the snapshot of ' : ''}${namesOfClaims(refused)}. ${nameOfUser(uses[0])} reads it only when it creates its data, so it would refuse this one.`;
    const next = `Put the earlier password back, and change it in a later commit, with a ${Annotation.onChange} Job. If that password is lost, reset it in the database itself.${isCompared ? ' If the member takes its password from its peers as it catches up, allow this.' : ''}`;
    return risk('credentials', subject, message, howToPutBack(facts, snapshot, password) ?? next);
  }
  // A value that is simply gone is for the check of what is in use.
  const isKnown =
    isCompared || !was || jsonEqual(was.source, is.source) || (fits.length > 0 && fits.every((fit) => fit === 'opens'));
  // With no cluster, a Secret that git lacks may well be there to compare.
  if (isKnown || facts.reader.isAssumed) return {};
  return unchecked(subject, `that ${name} stays the same`, 'one of its two values cannot be read.', COMPARE_BY_HAND);
}

/** A restore point has the password. gateplan writes it only to a Secret that git has. */
function howToPutBack(
  facts: Facts,
  part: KubeObject | undefined,
  { name, is: { source } }: PasswordUse,
): string | undefined {
  const mark = part && pointMarkOf(part);
  if (!mark || !source || !isSecret({ source }) || facts.desired.has(keyOf(source.ref))) return undefined;
  const { namespace } = source.ref;
  const patch = shellQuoted(`{"data":{"${source.key}":"{{index .data "${name}"}}"}}`);
  return `Git does not have that Secret. Put the restore point's password there, or in whatever fills it, and run this again:\nkubectl get secret ${secretRefOf(mark, namespace).name} -n ${namespace} -o go-template=${patch} | kubectl patch secret ${source.ref.name} -n ${namespace} --patch-file /dev/stdin`;
}

/** A claim of an earlier release has no mark. If a database has been on it, it has the password that the Secret had. */
async function fitOn(facts: Facts, before: DataMap, { claim }: Use, { name, was, is }: PasswordUse): Promise<Fit> {
  const { value, source } = is;
  if (value === undefined) return 'unrecorded';
  const fit = await fitOfPassword(claim, name, value);
  if (fit !== 'unrecorded' || !source || !(was || recordedVersionsOn(claim).ready)) return fit;
  const [secret, inGit] = [before.get(source.ref), facts.desired.get(keyOf(source.ref))];
  const isOther = secret
    ? facts.changes.get(keyOf(source.ref))?.fields.some(({ path }) => jsonEqual(path, ['data', source.key]))
    : inGit && !inGit.generatedFrom && generatedKeysOf(inGit)?.includes(source.key);
  return isOther ? 'refused' : fit;
}

function checkChange(facts: Facts, { uses: [use], name, was, is }: PasswordUse): Remarks {
  const { value, source } = is;
  const isRotated =
    source && jsonEqual(was?.source, source) && templatesFor(facts, keyOf(source.ref), 'onChange').length > 0;
  if (was?.value === value || isRotated) return {};
  return risk(
    'credentials',
    subjectFor(facts, use.user),
    `${name} changes${source ? ',' : ''}${placeOf(is)}, but ${nameOfUser(use)} reads it only when it creates its data. It would keep the old password, and refuse the new one.`,
    `Change the password in the database itself first${source && isSecret({ source }) && jsonEqual(was?.source, source) ? `, or have a Job do that: ${Annotation.onChange}: Secret/${source.ref.name}` : '.'}`,
  );
}

function placeOf({ source }: Setting): string {
  return source ? ` in ${source.ref.kind}/${source.ref.name}` : '';
}
