// A claim that git itself describes. A larger size is done only once its real capacity has followed.
import { type Claim, Kinds, type Workload } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { mayBeRunning, mountedClaims } from '../../kube/pods.js';
import { atLeast, sameQuantity } from '../../kube/quantity.js';
import { compare, withField } from '../compare/compare.js';
import type { Desired } from '../desired.js';
import { type Context, type Unit, unitOf } from '../draft.js';
import { guardExpansions, SIZE } from '../guards/expansion.js';
import { requestOf } from '../storage.js';
import { Unreadable } from '../world.js';
import { awaitsMount, claimsGate, hasCapacity } from './growth.js';
import { waitStep } from './unchanged.js';
import { differs, planObject, planUpdate } from './write.js';

export async function planClaim(context: Context, desired: Desired): Promise<Unit | undefined> {
  const { draft, world } = context;
  const { ref, manifest, directives } = desired;
  const live: Claim | undefined = world.live(ref);
  const size = requestOf(manifest as Claim);
  if (!live || !sameQuantity(size, size)) return planObject(context, desired);
  const from = requestOf(live);
  const isResized = !sameQuantity(from, size);
  if (!isResized && (live.status?.phase !== 'Bound' || hasCapacity(live, size))) return planObject(context, desired);

  const pendingOk = directives.offlineResize || !(await staysMounted(context, live));
  if (!isResized && pendingOk && awaitsMount(live, size)) return planObject(context, desired);
  const gate = claimsGate(
    ref.namespace,
    [{ name: ref.name, size, pendingOk: pendingOk || undefined }],
    directives.timeoutSeconds,
  );
  const rest = await compare(context, desired, live, { except: [SIZE] });
  if (!isResized)
    return differs(rest) ? planUpdate(context, desired, rest, gate) : unitOf(waitStep(context, desired, gate));
  if (rest.replaces) return planUpdate(context, desired, withField(rest, SIZE, manifest), undefined);

  // A request that the driver could not meet may be lowered again, but only to above what the volume already has.
  if (atLeast(from, size) && live.status?.phase === 'Bound' && hasCapacity(live, size)) {
    draft.block(
      'shrink',
      desired,
      `It would shrink from ${from} to ${size}, and a volume cannot shrink.`,
      `Set it back to ${from}, or move the data to a new claim.`,
    );
  } else if (await guardExpansions(context, desired, [{ claim: live, size }])) {
    draft.consequence('irreversible', ref, `grows from ${from} to ${size}, and can never shrink back`);
    if (directives.offlineResize)
      draft.warn(
        'restart-needed',
        desired,
        `With ${Annotation.resize}: offline, its file system grows only when its pod next starts.`,
      );
  }
  return planUpdate(context, desired, withField(rest, SIZE, manifest), gate);
}

/** A file system grows only under a running pod. With none, the storage behind it is all that can be waited for. */
async function staysMounted({ world, desired }: Context, { metadata: { name, namespace } }: Claim): Promise<boolean> {
  const pods = await world.list(Kinds.Pod, namespace);
  if (pods instanceof Unreadable) return true;
  const users = [...desired.values()].filter(
    ({ ref, manifest }) => ref.namespace === namespace && mountedClaims(manifest).includes(name),
  );
  const allStop = users.length > 0 && users.every(({ manifest }) => (manifest as Workload).spec?.replicas === 0);
  return !allStop && pods.some((pod) => mayBeRunning(pod) && mountedClaims(pod).includes(name));
}
