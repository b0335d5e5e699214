import type { ObjectRef } from '../../kube/object.js';

/** An object as an annotation names it. The namespace defaults to that of the annotated object. */
export interface ObjectName {
  group?: string;
  kind: string;
  namespace?: string;
  name: string;
  /** The annotation that has the name. */
  by?: string;
}

export type Complain = (message: string, next: string) => void;

export function parseObjectName(text: string): ObjectName | undefined {
  const [, namespace, kind, group, name] =
    /^(?:([^/\s]+)\/)?([A-Za-z]\w*)(?:\.([^/\s]+))?\/([^/\s]+)$/.exec(text) ?? [];
  return kind && name ? { namespace, kind, group, name } : undefined;
}

export function describeObjectName({ namespace, kind, name }: ObjectName): string {
  return [namespace, kind, name].filter(Boolean).join('/');
}

/** A name with no namespace means the objects of that name in every namespace. */
export function isNamedBy(object: ObjectRef | undefined, { kind, name, namespace }: ObjectName): boolean {
  return (
    object?.kind.toLowerCase() === kind.toLowerCase() &&
    object.name === name &&
    (namespace ?? object.namespace) === object.namespace
  );
}
