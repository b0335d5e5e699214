// A server must never start on data that another version wrote.
import { covers } from '../../kube/field-diff.js';
import { type Container, isKind, itemsOf, Kinds, type Workload } from '../../kube/kinds.js';
import { containersOf, mountedClaims } from '../../kube/pods.js';
import type { Desired } from '../desired.js';
import type { Context } from '../draft.js';
import { hasStorage, templateNamesOf } from '../storage.js';
import { majorVersionOf } from './image-rules.js';

const containersIn = (workload: Workload): Container[] => containersOf(workload.spec?.template?.spec);

export function imagesOf(workload: Workload): string[] {
  return [...new Set(containersIn(workload).map((container) => String(container.image)))].sort();
}

/** For each Job that has touched the workload's data: the images that the data has moved on from. */
function startedJobs({ ledger }: Context, key: string): { job: string; images: string[] }[] {
  return [...ledger.receipts].flatMap(([job, { outcome, stopped }]) =>
    stopped?.[key] && outcome !== 'skipped' ? [{ job, images: stopped[key] }] : [],
  );
}

const nameOf = (key: string): string => key.slice(key.lastIndexOf('/') + 1);

/** Once an upgrade Job has started, the old template is no way back. Returns whether git tries to take it. */
export function guardGoingBack(context: Context, desired: Desired, live: Workload | undefined): boolean {
  const hold = context.ledger.holds.get(desired.key);
  const running = live && !hold ? imagesOf(live) : [];
  const arriving = imagesOf(desired.manifest).filter((image) => !running.includes(image));
  const isOldTemplate =
    hold && covers((hold.original as Workload).spec?.template, (desired.manifest as Workload).spec?.template);
  const isAbandoned = (job: string): boolean =>
    Boolean(
      isOldTemplate &&
        hold?.jobs.includes(job) &&
        !context.desired.has(job) &&
        !context.desired.has(job.replace(/-\d+$/, '')),
    );
  const culprit = startedJobs(context, desired.key).find(
    ({ job, images }) => isAbandoned(job) || images.some((image) => arriving.includes(image)),
  );
  if (!culprit || (!live && !hold)) return false;
  context.draft.risk(
    'data-loss',
    desired,
    `Job/${nameOf(culprit.job)} has already started on its data, and this goes back to the template from before. The old version may not read that data, or may damage it.`,
    'Go forward if you can. To go back, first restore the data from a backup or snapshot: gateplan never rolls data back.',
  );
  return true;
}

/** `covered`: this plan runs an upgrade Job for it, or is told that one has run. */
export function guardMajorUpgrade(context: Context, desired: Desired, live: Workload, covered: boolean): void {
  if (covered || !hasStorage(live)) return;
  const upgraded = startedJobs(context, desired.key).flatMap(({ images }) => images);
  const versionsIn = (workload: Workload): { container: Container; name: string; major: string }[] =>
    itemsOf(workload.spec?.template?.spec?.containers).flatMap((container) => {
      const version = majorVersionOf(String(container.image), context.imageRules);
      return version ? [{ container, ...version }] : [];
    });
  const [before, after] = [versionsIn(live), versionsIn(desired.manifest)];
  const isHeld = context.ledger.holds.has(desired.key);
  for (const to of after) {
    const namesakes = before.filter((other) => other.name === to.name);
    const from = namesakes.find((other) => other.container.name === to.container.name) ?? namesakes[0];
    if (!from || from.major === to.major || (isHeld && upgraded.includes(String(from.container.image)))) continue;
    context.draft.risk(
      'major-upgrade',
      desired,
      `${to.name} goes from ${from.major} to ${to.major} on the same storage, with no upgrade step. The new server will not start on the old data.`,
      `Add a Job that upgrades the data while no server runs:\n\n${upgradeJob(desired, to.container, from.major, to.major)}`,
    );
    return;
  }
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
