import { isKind, Kinds } from '../../kube/kinds.js';
import type { KubeObject } from '../../kube/object.js';
import { isRetained, isStorage } from '../../kube/volumes.js';
import type { Gate } from '../../plan/model.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Subject } from '../procedure/object-plan.js';

/** What goes when one object is deleted or edited. */
export interface Taken {
  /** What holds data, and what nobody has in git. */
  destroyed: KubeObject[];
  /** What else goes, which matters only if something still needs it. */
  removed: KubeObject[];
  unread: Unread[];
}

interface Unread {
  what: string;
  found: Unreadable;
  /** Whatever is there is sure to be destroyed. */
  isDoomed: boolean;
}

export interface Loss extends Taken {
  cause: Subject;
  /** The start of a sentence that the names of the destroyed objects end, such as `Deleting it destroys`. */
  how: string;
  next: string;
  /** The objects go only if something that the plan permits comes to pass, such as an autoscaler's scale-down. */
  isPossible?: boolean;
  safeguard?: Safeguard;
  /** The part of the safeguard which holds that no other claim has its data in the volumes that go. */
  unshared?: Gate;
}

export function taken(...parts: (Partial<Taken> | false | undefined)[]): Taken {
  const given = parts.filter((part) => !!part);
  return {
    destroyed: [...new Set(given.flatMap(({ destroyed = [] }) => destroyed))],
    removed: [...new Set(given.flatMap(({ removed = [] }) => removed))],
    unread: given.flatMap(({ unread = [] }) => unread),
  };
}

/** The data of a retained volume outlives its object. */
export function taking(object: KubeObject): Partial<Taken> {
  const isKept = isKind(object, Kinds.Volume) && isRetained(object);
  return isStorage(object) && !isKept ? { destroyed: [object] } : { removed: [object] };
}

/** Empty if `found` could be read. */
export function unreadIn(what: string, found: unknown, isDoomed: boolean): Unread[] {
  return found instanceof Unreadable ? [{ what, found, isDoomed }] : [];
}

export function surelyGoneBy({ destroyed, removed, isPossible }: Loss): KubeObject[] {
  return isPossible ? [] : [...destroyed, ...removed];
}

/** What is added to whichever step deletes, or applies, an object. */
export interface Safeguard {
  on: 'delete' | 'apply';
  /** The step destroys no more than the plan showed. */
  precondition?: Gate;
  /** What the object owned has gone too. */
  gate?: Gate;
}
