// An apply keeps what each release rendered to, with its secret values blank. While Helm's inputs are the same, and
// the cluster still has those values, a plan can take that in place of running Helm.
import { hash } from 'node:crypto';
import { groupBy } from '../../base/grouping.js';
import { type Manifest, type Release, releaseKeyOf } from '../../base/manifest.js';
import { slowHashOf } from '../../base/slow-hash.js';
import { canonicalJson, isJsonObject, type Json } from '../../kube/json.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { refOf } from '../../kube/object.js';
import { type Path, startsWith, valueAt, withValueAt } from '../../kube/path.js';
import { hasFixedPart } from '../../plan/generated-parts.js';
import type { KeptRender } from '../../plan/model.js';
import { secretChecksumsOf } from '../../plan/secret-hashes.js';
import { hiddenPathsOf, secretPathsOf } from '../../plan/secrets.js';
import type { ReadOnlyCluster } from '../reading.js';

interface KeptManifest extends Pick<Manifest, 'object' | 'origin' | 'secretPaths' | 'unstablePaths'> {
  /** The blanks that git decides. A generated value is left blank, since the plan takes the live one anyway. */
  blanks: Path[];
}

/** `manifests`: those of all sources, since only that shows where a release repeats another's password. */
export function rendersToKeep(manifests: Manifest[]): Promise<KeptRender[]> {
  const releases = [...groupBy(manifests, ({ release }) => (release?.given ? release : []))];
  const keepable = releases.filter(([, own]) => own.every((one) => !one.copiedPaths && !isPartlyGenerated(one)));
  return Promise.all(
    keepable.map(async ([release, own]): Promise<KeptRender> => {
      if (release.recalled) return { release: releaseKeyOf(release), fingerprint: release.recalled };
      const kept = own.map(blanked);
      const fingerprint = await fingerprintOf(release, own, kept);
      return { release: releaseKeyOf(release), fingerprint, manifests: kept as unknown as Json[] };
    }),
  );
}

export async function recall(
  release: Release,
  cluster: ReadOnlyCluster,
): Promise<{ manifests: Manifest[]; fingerprint: string } | undefined> {
  const { fingerprint, manifests: stored } = (await cluster.keptRenderOf?.(release)) ?? {};
  if (!stored) return undefined;
  const kept = stored as unknown as KeptManifest[];
  const manifests = await Promise.all(kept.map((one) => filledIn(one, release, cluster))).catch(() => undefined);
  return manifests && fingerprint === (await fingerprintOf(release, manifests, kept))
    ? { manifests, fingerprint }
    : undefined;
}

/** A blank would not show whether git's part of such a field has reached the cluster. */
function isPartlyGenerated({ object, secondRender = [] }: Manifest): boolean {
  return secondRender.some(({ path, value, standIn }) => {
    const plain = (one: Json | undefined): Json | undefined =>
      isKind(object, Kinds.Secret) && path[0] === 'data' ? Buffer.from(String(one), 'base64').toString('latin1') : one;
    return hasFixedPart(plain(standIn ?? valueAt(object, path)), plain(value));
  });
}

function blanked({ object, origin, secretPaths, unstablePaths = [] }: Manifest): KeptManifest {
  const byKey = (path: Path): Path[] => {
    const value = valueAt(object, path);
    return isJsonObject(value) ? Object.keys(value).map((key) => [...path, key]) : value === undefined ? [] : [path];
  };
  const secret = [
    ...secretPathsOf(object, secretPaths),
    ...hiddenPathsOf(object),
    ...secretChecksumsOf(object),
  ].flatMap(byKey);
  return {
    object: [...secret, ...unstablePaths].reduce(
      (result, path) => withValueAt(result, path, blankOf(valueAt(result, path))),
      object,
    ),
    origin,
    secretPaths,
    unstablePaths,
    blanks: secret.filter((path) => !unstablePaths.some((generated) => startsWith(path, generated))),
  };
}

function blankOf(value: Json | undefined): Json | undefined {
  if (Array.isArray(value)) return [];
  if (isJsonObject(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, blankOf(item)]));
  return value === undefined ? undefined : '';
}

async function filledIn(
  { blanks, ...manifest }: KeptManifest,
  release: Release,
  cluster: ReadOnlyCluster,
): Promise<Manifest> {
  if (blanks.length === 0) return manifest;
  const live = await cluster.get({ namespace: release.namespace, ...refOf(manifest.object) });
  const liveValueAt = ([root = '', ...rest]: Path): Json | undefined =>
    isKind(manifest.object, Kinds.Secret) && root === 'stringData'
      ? Buffer.from(String(valueAt(live, ['data', ...rest])), 'base64').toString()
      : valueAt(live, [root, ...rest]);
  return {
    ...manifest,
    object: blanks.reduce((object, path) => withValueAt(object, path, liveValueAt(path)), manifest.object),
  };
}

function fingerprintOf(release: Release, manifests: Manifest[], kept: KeptManifest[]): Promise<string> | string {
  const values = kept.flatMap(({ blanks }, index) => blanks.map((path) => valueAt(manifests[index]?.object, path)));
  // Earlier releases also kept renders with a partly generated field. With the paths in the hash, none of theirs matches.
  const generated = kept.flatMap(({ unstablePaths = [] }) => unstablePaths);
  const whole = `sha256:${hash('sha256', canonicalJson([release.given?.hash, values, ...generated]))}`;
  return values.length > 0 || release.given?.hasSecrets ? slowHashOf(whole, releaseKeyOf(release)) : whole;
}
