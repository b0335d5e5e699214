// A new image must be able to start on the data that the old one wrote.

import { claimVolumesOf, isInUse, usesClaim } from '../../../kube/claims.js';
import { type InlineVolume, inlineVolumesOf } from '../../../kube/inline-volumes.js';
import { jsonEqual } from '../../../kube/json.js';
import { type Container, isKind, itemsOf, Kinds, type Workload } from '../../../kube/kinds.js';
import { Annotation } from '../../../kube/marks.js';
import { mountedClaims } from '../../../kube/pods.js';
import { templateNamesOf } from '../../../kube/statefulsets.js';
import { pathWithin } from '../../../kube/variables.js';
import { lastingDataOf } from '../../data/inline-data.js';
import type { Desired } from '../../desired/desired.js';
import type { Facts } from '../../facts/facts.js';
import { combine, combineAll, consequence, type Remarks, risk, unchecked, warn } from '../../procedure/object-plan.js';
import { jobsOnData } from '../../record/stopped-jobs.js';
import { everyVersionOf, labelOf, recordedVersionsOn } from '../../record/versions.js';
import { changeOfLibrary } from '../../versions/c-library.js';
import { areRelated, choresOf, describeHop, isSameSeries, refusalOf } from '../../versions/hops.js';
import { engineOf, type Version, versionOf } from '../../versions/image-rules.js';
import type { StoppedJob } from '../stop/stopped-jobs.js';
import { versionsOnData } from '../storage/last-ran.js';
import { activeClaimsOf, type WorkloadFacts } from '../workload-facts.js';

/** Whether a Job works on the workload's data in this plan or its hold, or is declared to have done so. */
export function isWorkedOn(facts: WorkloadFacts): boolean {
  const { workload, current, jobs } = facts;
  const set = current ?? workload.manifest;
  // An older Job that is still marked done does not vouch for this upgrade.
  const isDeclared = ({ job, stopped }: StoppedJob): boolean =>
    job.annotations.done && jsonEqual(facts.state.receipts.get(job.key)?.stopped ?? stopped, stopped);
  // A Job that mounts none of the workload's claims cannot upgrade them.
  const mountsData = ({ job: { ref, manifest, annotations } }: StoppedJob): boolean =>
    ref.namespace === workload.ref.namespace &&
    (sharesInlineVolume(set, manifest) ||
      mountedClaims(manifest).some(
        (name) => usesClaim(set, name) || (annotations.perReplica && templateNamesOf(set).includes(name)),
      ));
  return jobs.some((one) => (one.objects.length > 0 || isDeclared(one)) && mountsData(one));
}

function sharesInlineVolume(...users: [Workload, Workload]): boolean {
  const [own = [], others = []] = users.map(inlineVolumesOf);
  const has = (outer: InlineVolume, inner: InlineVolume): boolean =>
    outer.store !== undefined && outer.store === inner.store && pathWithin(outer.folder, inner.folder) !== undefined;
  return own.some((one) => others.some((other) => has(one, other) || has(other, one)));
}

/** The names of the volumes whose data outlives a pod. */
function lastingVolumesOf({ imageRules }: Facts, workload: Workload): string[] {
  const inline = lastingDataOf(workload, imageRules);
  return [...claimVolumesOf(workload), ...inline.map(({ volume }) => volume.name)];
}

interface Server {
  container: Container;
  version: Version | undefined;
}

/** The containers that have the workload's data. A cache beside them, on no claim, has none to lose. */
function serversOf(facts: Facts, workload: Workload): Server[] {
  const containers = itemsOf(workload.spec?.template?.spec?.containers);
  const volumes = lastingVolumesOf(facts, workload);
  const isOnData = ({ volumeMounts }: Container) => itemsOf(volumeMounts).some(({ name }) => volumes.includes(name));
  const servers = containers.some(isOnData) ? containers.filter(isOnData) : containers;
  return servers.map((container) => ({ container, version: versionOf(container, facts.imageRules) }));
}

export function checkMajorUpgrade(facts: WorkloadFacts): Remarks {
  const { workload, hold, changesTemplate, move } = facts;
  const restored = move?.restoredImages.get(workload.key);
  const current = facts.current ?? (restored && workload.manifest);
  if (!current || !(changesTemplate || hold || move)) return {};
  if ([current, workload.manifest].some((one) => lastingVolumesOf(facts, one).length === 0)) return {};
  // A Job that has run during this hold may since have left git.
  const ran = jobsOnData(facts, workload.key, []).filter(
    ({ key }) => hold?.jobs.includes(key) && !facts.desired.has(key),
  );
  const leftBehind = ran.flatMap(({ images }) => images);
  const before = restored ? restoredServersOf(facts, restored) : serversOf(facts, current);

  const remarks = serversOf(facts, workload.manifest).map((to) => {
    const isNamesake = ({ container }: Server): boolean => container.name === to.container.name;
    const related = before.filter(({ version }) => version && to.version && areRelated(version, to.version));
    const refusing = restored && related.find(({ version }) => version && to.version && refusalOf(version, to.version));
    const from = to.version ? (refusing ?? related.find(isNamesake) ?? related[0]) : before.find(isNamesake);
    if (from && leftBehind.includes(String(from.container.image))) return {};
    if (!from?.version) return !isWorkedOn(facts) && checkUnreadableVersion(facts, before, to);
    const versions = restored ? [from.version] : writersOf(facts, from.version);
    // The new version must open whichever of them has written last.
    const version = versions.find((one) => to.version && refusalOf(one, to.version)) ?? versions[0] ?? from.version;
    return combine(
      !isWorkedOn(facts) && judgeHop(facts, { ...from, version }, to),
      to.version?.name === 'PostgreSQL' && checkLibrary(workload, from.container, to.container),
    );
  });
  // Containers that share an image say the same.
  return combineAll([...new Map(remarks.map((one) => [JSON.stringify(one), one])).values()]);
}

/** What may have written a restore point's data. Its record counts too, unless its images are known to have run on it. */
function restoredServersOf({ imageRules, afterwards, claims }: WorkloadFacts, images: string[]): Server[] {
  const servers = images.map((image) => ({
    container: { name: '', image },
    version: versionOf({ image }, imageRules),
  }));
  const hasImageOf = (one: Version): boolean => servers.some(({ version }) => version && areRelated(version, one));
  const recorded = activeClaimsOf(afterwards, claims)
    .map(recordedVersionsOn)
    .flatMap(({ ready, started }) => (ready && (!hasImageOf(ready) || started.length > 0) ? ready : []));
  return [...servers, ...recorded.map((version) => ({ container: { name: '', image: labelOf(version) }, version }))];
}

/** The versions that may have written the data which a server of the live template has. */
function writersOf(facts: WorkloadFacts, server: Version): Version[] {
  const own = [...versionsOnData(facts)].filter(
    ([claim, { template }]) => isSameSeries(template, server) && isInUse(facts.afterwards, claim),
  );
  return own.flatMap(([, versions]) => everyVersionOf(versions));
}

/** Git may have a Job that is meant for this upgrade, and that would not do it. */
function cureForJobIn({ state, workload, jobs }: WorkloadFacts, from: Server): string | undefined {
  const due = jobs.find(({ procedure }) => procedure);
  if (due) {
    const [template] = templateNamesOf(workload.manifest);
    const claim = template
      ? `${template}-${workload.ref.name}-0, or ${template} with ${Annotation.perReplica}`
      : mountedClaims(workload.manifest)[0];
    return claim
      ? `Job/${due.job.ref.name} mounts none of the workload's PVCs. Correct its claimName, as to ${claim}.`
      : `Job/${due.job.ref.name} does not mount the workload's data. Give it the same volume.`;
  }
  const spent = jobs.find(({ job }) =>
    state.receipts.get(job.key)?.stopped?.[workload.key]?.includes(String(from.container.image)),
  );
  return spent && `Job/${spent.job.ref.name} has run before, and does not run again. Give the Job a new name.`;
}

function judgeHop(facts: WorkloadFacts, old: Server & { version: Version }, next: Server): Remarks {
  const { workload, move } = facts;
  const [from, to] = [old.version, next.version];
  if (!to)
    return refuseUnreadable(
      workload,
      `The workload's data is that of ${from.name} ${from.number}, and`,
      next.container,
    );
  const refusal = refusalOf(from, to);
  if (!refusal) return announceHop(workload, from, to);
  if (move?.restoredImages.has(workload.key)) {
    const message = `The restore point has the data of ${from.name} ${from.number}, and git has ${to.number}, which will not start on that.`;
    const { image } = old.container;
    const next = facts.command
      ? `Name a commit that has ${image} with --ref.`
      : `Go back to ${image} in the same commit.`;
    return risk('major-upgrade', workload, message, next);
  }
  const hop = `${describeHop(from, to)} on the same storage`;
  if (refusal.why !== 'needs-job') return risk('major-upgrade', workload, `${hop}. ${refusal.cause}`, refusal.next);
  const message = `${hop}, with no upgrade step. The new server will not start on the old data.`;
  const addJob = `Add a Job that upgrades the data while no server runs:\n\n${upgradeJob(workload, next.container, from.number, to.number)}`;
  return risk('major-upgrade', workload, message, cureForJobIn(facts, old) ?? addJob);
}

function announceHop(workload: Desired, from: Version, to: Version): Remarks {
  const [hop, chores] = [describeHop(from, to), choresOf(from, to)];
  const noWayBack = `upgrades its data at its first start: ${hop}, and the old image is no way back`;
  const next = [...chores, `See ${to.engine?.page}`].join('\n');
  return combine(
    refusalOf(to, from) && consequence('irreversible', workload.ref, noWayBack),
    chores.length > 0 && warn('upgrade-chores', workload, `${hop}, which takes more than the new image.`, next),
  );
}

function refuseUnreadable(workload: Desired, opening: string, { image }: Container): Remarks {
  const message = `${opening} ${image} does not show which version it has. That one may not start on the data, or may upgrade it for good.`;
  const next =
    'Use a tag that names the version; a digest can follow it. For an image of your own, add an entry to imageRules.';
  return risk('major-upgrade', workload, message, next);
}

/** For a server whose image today, such as `mysql:latest`, does not say what has written the data. */
function checkUnreadableVersion({ workload, imageRules }: WorkloadFacts, before: Server[], to: Server): Remarks {
  const engine = engineOf(to.container, imageRules);
  const from = before.find(
    ({ container, version }) => engine && !version && engineOf(container, imageRules) === engine,
  );
  if (!from || before.some(({ container }) => container.image === to.container.image)) return {};
  if (!to.version) return refuseUnreadable(workload, `The workload has the data of ${engine}, and`, to.container);
  const what = `that ${engine} ${to.version.number} can open the workload's data`;
  const next = 'Ask the running server for its version, and name that one.';
  return unchecked(workload, what, `${from.container.image} does not show which version wrote it.`, next);
}

function checkLibrary(workload: Desired, from: Container, to: Container): Remarks {
  const libraries = changeOfLibrary(String(from.image), String(to.image));
  if (!libraries) return {};
  const message = `PostgreSQL goes from ${libraries[0]} to ${libraries[1]}, which may sort text in another order. Its indexes on text would then miss rows, and let duplicates in.`;
  const next = 'Keep the same base image. Or allow this, and REINDEX every database before it takes writes.';
  return risk('major-upgrade', workload, message, next);
}

function upgradeJob({ ref, manifest }: Desired, container: Container, from: string, to: string): string {
  const [template] = isKind(ref, Kinds.StatefulSet) ? templateNamesOf(manifest) : [];
  const mount =
    itemsOf(container.volumeMounts).find(({ name }) => name === template) ?? itemsOf(container.volumeMounts)[0];
  return [
    'apiVersion: batch/v1',
    'kind: Job',
    'metadata:',
    `  name: ${ref.name}-upgrade-${to.replace('.', '-')}`,
    `  namespace: ${ref.namespace}`,
    '  annotations:',
    `    gateplan/while-stopped: ${ref.kind}/${ref.name}`,
    ...(template ? ['    gateplan/per-replica: "true"'] : []),
    'spec:',
    '  backoffLimit: 0',
    '  template:',
    '    spec:',
    '      restartPolicy: Never',
    '      containers:',
    '        - name: upgrade',
    `          image: YOUR-IMAGE  # with versions ${from} and ${to}; for PostgreSQL, it runs pg_upgrade`,
    `          volumeMounts: [{name: data, mountPath: ${mount?.mountPath ?? '/data'}}]`,
    '      volumes:',
    `        - {name: data, persistentVolumeClaim: {claimName: ${template ?? mountedClaims(manifest)[0]}}}`,
  ].join('\n');
}
