import type { KubeObject } from './object.js';

/** Bookkeeping that changes with no one's intent, or holds a copy of the whole object, secrets included. */
const NOISY_ANNOTATION =
  /^(kubectl\.kubernetes\.io\/last-applied-configuration|deployment\.kubernetes\.io\/revision|deprecated\.daemonset\.template\.generation|kapp\.k14s\.io\/original(-diff(-md5|-full)?)?)$/;

/** An object as we compare it: what someone asked for, without its status or the server's bookkeeping. */
export function viewOf(object: KubeObject): KubeObject {
  const { status: _status, metadata, ...content } = object;
  const { name, namespace, labels, finalizers, ownerReferences } = metadata;
  const kept = Object.entries(metadata.annotations ?? {}).filter(([key]) => !NOISY_ANNOTATION.test(key));
  const annotations = kept.length > 0 ? Object.fromEntries(kept) : undefined;
  return { ...content, metadata: { name, namespace, labels, annotations, finalizers, ownerReferences } };
}
