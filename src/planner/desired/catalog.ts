import { type ApiResource, type Discovery, resourcesDefinedBy } from '../../kube/api-resources.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { groupKindOf, groupOf, type KindRef, type KubeObject, type ObjectRef } from '../../kube/object.js';

const versionedKind = ({ apiVersion, kind }: KindRef): string => `${apiVersion}/${kind}`;

/** The kinds that a plan can use: those that the cluster serves, and those that the plan's own CRDs bring. */
export class Catalog {
  private readonly served: Set<string>;
  private readonly resources: Map<string, ApiResource>;
  private readonly crdNames = new Map<string, string>();

  constructor(
    readonly discovery: Discovery,
    objects: KubeObject[],
  ) {
    this.resources = new Map(discovery.resources.map((resource) => [versionedKind(resource), resource]));
    this.served = new Set(this.resources.keys());
    for (const crd of objects.filter((object) => isKind(object, Kinds.Crd))) {
      for (const resource of resourcesDefinedBy(crd)) {
        this.resources.set(versionedKind(resource), resource);
        this.crdNames.set(groupKindOf(resource), crd.metadata.name);
      }
    }
  }

  find(kind: KindRef): ApiResource | undefined {
    return this.resources.get(versionedKind(kind));
  }

  isServed(kind: KindRef): boolean {
    return this.served.has(versionedKind(kind));
  }

  /** The name of the CRD in git that defines this kind. */
  crdOf(kind: KindRef): string | undefined {
    return this.crdNames.get(groupKindOf(kind));
  }

  /** The reference with a version that the cluster serves, and a namespace only if its kind has one. */
  asServed({ apiVersion, kind, namespace, name }: ObjectRef): ObjectRef | undefined {
    const resource =
      this.find({ apiVersion, kind }) ??
      this.named(kind).find((other) => groupOf(other.apiVersion) === groupOf(apiVersion));
    return resource && { apiVersion: resource.apiVersion, kind, ...(resource.namespaced && { namespace }), name };
  }

  /** Every group's kind of this name, in any case, preferred versions first. */
  named(kind: string): ApiResource[] {
    const matching = [...this.resources.values()].filter((other) => other.kind.toLowerCase() === kind.toLowerCase());
    return matching.sort((left, right) => Number(right.preferred) - Number(left.preferred));
  }
}
