// `gateplan snapshot restore` plans git's manifests with a restore point's images and passwords in them. Where the data is
// found, and how the image is started, goes back with the image. All else stays as git has it, so the workload keeps its name.

import { claimVolumesOf } from '../../kube/claims.js';
import { splitImage } from '../../kube/images.js';
import { type Json, jsonEqual } from '../../kube/json.js';
import { type Container, itemsOf, type Workload } from '../../kube/kinds.js';
import { type KubeObject, keyOf, type ObjectRef } from '../../kube/object.js';
import { type Path, valueAt, withValueAt } from '../../kube/path.js';
import { containersOf } from '../../kube/pods.js';
import { ordinalsOf, REPLICAS, templateNamesOf } from '../../kube/statefulsets.js';
import { isSecret, pathWithin, settingsOf, variableOrFileOf } from '../../kube/variables.js';
import type { RestoredWorkload } from '../../plan/model.js';
import { type SavedSettings, settingsIn } from '../../plan/saved-settings.js';
import { withSecretMark } from '../../plan/secrets.js';
import { namesDataFolder } from '../data/databases.js';
import type { Desired } from '../desired/desired.js';
import { hostsOf, secretsOfClients, withPassword } from './clients-passwords.js';

type Manifests = Map<string, Desired>;

interface Edit {
  path: Path;
  value: Json | undefined;
  isSecret?: boolean;
}

const POD: Path = ['spec', 'template', 'spec'];

/** Git's objects, of which those that the restore changes are new values. `secrets`: the restore points' own, by key. */
export function asTheyWere(
  inGit: ReadonlyMap<string, Desired>,
  restored: RestoredWorkload[],
  secrets: ReadonlyMap<string, KubeObject | undefined>,
): Manifests {
  const all = new Map(inGit);
  for (const { workload: ref, secret, images } of restored) {
    const workload = all.get(keyOf(ref));
    if (!workload) continue;
    const saved = settingsIn(secret && secrets.get(keyOf(secret)));
    const edits = saved ? editsOf(workload, saved) : imageEditsOf(workload, images);
    all.set(workload.key, edited(workload, edits));
    for (const [variable, password] of Object.entries(saved?.passwords ?? {})) putBack(all, ref, variable, password);
  }
  return all;
}

function edited(one: Desired, edits: Edit[]): Desired {
  const needed = edits.filter(({ path, value }) => !jsonEqual(valueAt(one.manifest, path), value));
  if (needed.length === 0) return one;
  const manifest = needed.reduce((result, { path, value }) => withValueAt(result, path, value), one.manifest);
  const added = needed.flatMap(({ path, isSecret }) => (isSecret ? [path] : []));
  const secretPaths = [...one.secretPaths, ...added];
  return { ...one, manifest: added.length > 0 ? withSecretMark(manifest, secretPaths) : manifest, secretPaths };
}

/** The containers that mount the data, and any others with the image of one that does. */
function serversOf(workload: Workload): { path: Path; container: Container }[] {
  const [spec, volumes] = [workload.spec?.template?.spec, claimVolumesOf(workload)];
  const images = containersOf(spec)
    .filter(({ volumeMounts }) => itemsOf(volumeMounts).some(({ name }) => volumes.includes(name)))
    .map(({ image }) => image);
  return (['initContainers', 'containers'] as const).flatMap((list) =>
    itemsOf(spec?.[list])
      .filter(({ image }) => images.includes(image))
      .map((container) => ({ path: [...POD, list, { name: container.name }], container })),
  );
}

const isAlike = (one: unknown, other: unknown): boolean =>
  splitImage(String(one)).repository === splitImage(String(other)).repository;

/** Without its Secret, a point knows only its images. */
function imageEditsOf({ manifest }: Desired, images: string[]): Edit[] {
  return serversOf(manifest).flatMap(({ path, container }) => {
    const [image, another] = images.filter((one) => isAlike(one, container.image));
    return image && !another ? { path: [...path, 'image'], value: image } : [];
  });
}

function editsOf({ manifest, secretPaths }: Desired, saved: SavedSettings): Edit[] {
  const isSecret = saved.hasSecrets || secretPaths.length > 0;
  const [servers, images] = [serversOf(manifest), itemsOf(saved.containers).map(({ image }) => image)];
  const changesImage =
    images.length > 0 &&
    servers.some(({ path, container }) => path.includes('containers') && !images.includes(container.image));
  const ofContainers = servers.flatMap(({ path, container }): Edit | Edit[] => {
    const earlier = itemsOf(path.includes('containers') ? saved.containers : saved.initContainers);
    // A renamed release may have renamed its containers too.
    const former =
      earlier.find(({ name }) => name === container.name) ??
      earlier.find(({ image }) => isAlike(image, container.image));
    // One that has come since may be there to upgrade the data before the server starts.
    if (!former && path.includes('initContainers') && changesImage) return { path, value: undefined };
    const edits = former ? [...startOf(container, former, isSecret), ...placeOf(manifest, container, former)] : [];
    return edits.map((edit) => ({ ...edit, path: [...path, ...edit.path] }));
  });
  // A member that has joined since has no data in the point.
  const hasGrown = templateNamesOf(manifest).length > 0 && ordinalsOf(manifest).length > (saved.replicas || Infinity);
  return hasGrown ? [...ofContainers, { path: REPLICAS, value: saved.replicas }] : ofContainers;
}

/** The words of a command line that name a place on the container's volumes. */
function placesNamedBy({ command, args, volumeMounts }: Container): string[] {
  const words = [...itemsOf(command), ...itemsOf(args)].flatMap((text) => String(text).split(/[\s='"]+/));
  const isOn = (word: string): boolean =>
    itemsOf(volumeMounts).some(({ mountPath }) => pathWithin(String(mountPath), word) !== undefined);
  return words.filter((word) => word.startsWith('/') && isOn(word));
}

/** An old version may refuse the flags of a new one, and a flag may name the data folder. */
function startOf(container: Container, former: Container, isSecret: boolean): Edit[] {
  if (container.image === former.image && jsonEqual(placesNamedBy(container), placesNamedBy(former))) return [];
  const ofCommand = (['command', 'args'] as const).map((field) => ({ path: [field], value: former[field], isSecret }));
  return [{ path: ['image'], value: former.image }, ...ofCommand];
}

function placeOf(workload: Workload, container: Container, former: Container): Edit[] {
  const variables = [...itemsOf(container.env), ...itemsOf(former.env)]
    .filter(({ name }) => namesDataFolder(String(name)))
    .map(({ name }) => ({
      path: ['env', { name: String(name) }],
      value: itemsOf(former.env).find((one) => one.name === name) as Json,
    }));
  const mountsOf = ({ volumeMounts }: Container, volume: string): Json[] =>
    itemsOf(volumeMounts).filter(({ name }) => name === volume) as Json[];
  const moved = claimVolumesOf(workload).filter(
    (volume) =>
      mountsOf(former, volume).length > 0 && !jsonEqual(mountsOf(former, volume), mountsOf(container, volume)),
  );
  const others = itemsOf(container.volumeMounts).filter(({ name }) => !moved.includes(name)) as Json[];
  const mounts = [...others, ...moved.flatMap((volume) => mountsOf(former, volume))];
  return moved.length > 0 ? [...variables, { path: ['volumeMounts'], value: mounts }] : variables;
}

/** A password in a ConfigMap, or in a Secret that git does not have, stays. The check of passwords then says so. */
function putBack(all: Manifests, ref: ObjectRef, variable: string, password: string): void {
  for (const { path, container } of serversOf((all.get(keyOf(ref)) as Desired).manifest)) {
    const workload = all.get(keyOf(ref)) as Desired;
    const settings = settingsOf(workload.manifest, container, (one) => all.get(keyOf(one))?.manifest);
    const { value, source } = variableOrFileOf(settings, variable);
    if (value === undefined || value === password) continue;
    if (!source) {
      const literal = { path: [...path, 'env', { name: variable }, 'value'], value: password, isSecret: true };
      all.set(workload.key, edited(workload, [literal]));
    } else if (isSecret({ source })) replaceInSecrets(all, workload, source, value, password);
  }
}

function replaceInSecrets(
  all: Manifests,
  database: Desired,
  source: { ref: ObjectRef; key: string },
  from: string,
  to: string,
): void {
  const hosts = hostsOf(all, database);
  for (const secret of secretsOfClients(all, hosts, source.ref)) {
    const edits = Object.entries(secret.manifest.data ?? {}).flatMap(([key, encoded]) => {
      const text = Buffer.from(String(encoded), 'base64').toString('latin1');
      const isSource = secret.key === keyOf(source.ref) && key === source.key;
      const restored = isSource ? to : withPassword({ key, text, hosts }, from, to);
      return restored === text
        ? []
        : { path: ['data', key], value: Buffer.from(restored, 'latin1').toString('base64') };
    });
    all.set(secret.key, edited(secret, edits));
  }
}
