// The least that a target's planner and applier need. Both read the same, so that their plans have one digest.
import { isCustom, isKind, Kinds, POD_KINDS, WEBHOOK_KINDS, WORKLOAD_KINDS } from '../kube/kinds.js';
import { shortened } from '../kube/marks.js';
import { groupOf, type KindRef, type KubeObject, type ObjectRef } from '../kube/object.js';
import { STATE_VERBS } from '../plan/permissions.js';

export type Role = 'planner' | 'applier';

export interface ManagedObjects {
  name: string;
  namespace: string;
  /** What git and the inventory have, and what their annotations make gateplan create. */
  objects: (Omit<ObjectRef, 'name'> & {
    runsWhileStopped?: boolean;
    moves?: boolean;
    isOnlyRead?: boolean;
    isOnlySaved?: boolean;
  })[];
  pluralOf(kind: KindRef): string | undefined;
}

interface Grant {
  namespace?: string;
  group: string;
  resource: string;
  verbs: string[];
  names?: string[];
}

const RBAC = Kinds.RoleBinding.apiVersion;
const ADMISSION = Kinds.ValidatingWebhooks.apiVersion;
/** Their operations reach for kinds that git need not have. */
const POSTGRES_CLUSTER = { apiVersion: 'postgresql.cnpg.io/v1', kind: 'Cluster' };
const OPS_REQUEST = { apiVersion: 'operations.kubeblocks.io/v1alpha1', kind: 'OpsRequest' };
const PROMETHEUS = { apiVersion: 'monitoring.coreos.com/v1', kind: 'Prometheus' };
const NODE_POOL = { apiVersion: 'kafka.strimzi.io/v1', kind: 'KafkaNodePool' };
const READ = ['get', 'list', 'watch'];

function accountOf({ name, namespace }: ManagedObjects, role: Role): { name: string; namespace: string } {
  return { name: `gateplan-${name}-${role}`, namespace };
}

/** A dry run needs write verbs. This policy refuses every write of the planner's that is not one. */
export function dryRunOnlyPolicy(managed: ManagedObjects): KubeObject[] {
  const account = accountOf(managed, 'planner');
  const metadata = { name: clusterWideName(account) };
  const spec = {
    failurePolicy: 'Fail',
    matchConstraints: {
      resourceRules: [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*/*'] }],
    },
    matchConditions: [
      {
        name: 'planner',
        expression: `request.userInfo.username == 'system:serviceaccount:${account.namespace}:${account.name}'`,
      },
    ],
    validations: [
      {
        expression: 'has(request.dryRun) && request.dryRun',
        reason: 'Forbidden',
        message: "gateplan's planner may only make dry runs",
      },
    ],
  };
  return [
    { apiVersion: ADMISSION, kind: 'ValidatingAdmissionPolicy', metadata, spec },
    {
      apiVersion: ADMISSION,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: metadata.name, validationActions: ['Deny'] },
    },
  ];
}

export function rolesFor(managed: ManagedObjects, role: Role): KubeObject[] {
  const account = accountOf(managed, role);
  const grants = grantsFor(managed, role);
  const scopes = [...new Set(grants.map(({ namespace }) => namespace))].sort();
  const bound = scopes.flatMap((namespace) => {
    const kind = namespace ? 'Role' : 'ClusterRole';
    const metadata = { name: namespace === account.namespace ? account.name : clusterWideName(account), namespace };
    const roleRef = { apiGroup: groupOf(RBAC), kind, name: metadata.name };
    return [
      { apiVersion: RBAC, kind, metadata, rules: rulesOf(grants.filter((grant) => grant.namespace === namespace)) },
      {
        apiVersion: RBAC,
        kind: `${kind}Binding`,
        metadata,
        roleRef,
        subjects: [{ kind: 'ServiceAccount', ...account }],
      },
    ];
  });
  return [{ ...Kinds.ServiceAccount, metadata: account }, ...bound];
}

function clusterWideName({ name, namespace }: { name: string; namespace: string }): string {
  return shortened(`${name}.${namespace}`, 253);
}

function grantsFor({ objects, namespace: home, pluralOf }: ManagedObjects, role: Role): Grant[] {
  const grants: Grant[] = [];
  const grant = (kind: KindRef, namespace: string | undefined, verbs: string[], subresource = ''): void => {
    const plural = pluralOf(kind);
    if (plural && verbs.length > 0)
      grants.push({ namespace, group: groupOf(kind.apiVersion), resource: plural + subresource, verbs });
  };
  const applies = role === 'applier';
  const only = (...verbs: string[]): string[] => (applies ? verbs : []);

  for (const { kind, verbs } of STATE_VERBS) grant(kind, home, applies ? verbs : ['get']);
  const names = [...new Set(['kube-system', home, ...objects.flatMap(({ namespace }) => namespace ?? [])])].sort();
  grants.push({ group: '', resource: 'namespaces', verbs: ['get'], names });

  for (const object of objects) {
    const { namespace } = object;
    if (object.isOnlySaved) {
      grant(object, namespace, only('get', 'create', 'patch'));
      continue;
    }
    if (object.isOnlyRead) {
      grant(object, namespace, READ);
      continue;
    }
    // No admission policy sees writes to admission policies: with this group, the planner could remove its own guard.
    const mayWrite = applies || groupOf(object.apiVersion) !== groupOf(ADMISSION);
    grant(object, namespace, [...READ, ...(mayWrite ? ['create', 'patch'] : []), ...only('delete')]);
    if (groupOf(object.apiVersion) === groupOf(RBAC) && /Role$/.test(object.kind))
      grant(object, namespace, only('bind', 'escalate'));
    if (isKind(object, ...WEBHOOK_KINDS))
      for (const kind of [Kinds.Service, Kinds.EndpointSlice]) grant(kind, undefined, only(...READ));

    const mayHaveClaims =
      isKind(object, Kinds.StatefulSet, Kinds.Deployment, Kinds.Claim) || (isCustom(object) && namespace !== undefined);
    if (mayHaveClaims || isKind(object, Kinds.Job, Kinds.Pod, ...WORKLOAD_KINDS)) {
      grant(Kinds.Pod, namespace, [...READ, ...(isKind(object, Kinds.StatefulSet) ? only('delete', 'patch') : [])]);
      grant(Kinds.Pod, namespace, only('get'), '/log');
      grant(Kinds.Event, namespace, only('list'));
    }
    // Before a delete, the planner looks for claims that would go with the object, and for pods that still need it.
    if (namespace) grant(Kinds.Claim, namespace, ['list']);
    if (isKind(object, Kinds.ConfigMap, Kinds.Secret, Kinds.ServiceAccount)) grant(Kinds.Pod, namespace, ['list']);
    if (namespace) grant(Kinds.Quota, namespace, ['list']);
    if (isKind(object, ...POD_KINDS)) {
      // The planner dry-runs their next pods, and looks for what those need.
      grant(Kinds.Pod, namespace, ['create']);
      for (const kind of [Kinds.ConfigMap, Kinds.ServiceAccount]) grant(kind, namespace, ['get']);
    }
    if (object.runsWhileStopped) {
      grant(Kinds.CronJob, namespace, ['list']);
      // It may fill the claims of a template that is new.
      grant(Kinds.Claim, namespace, only('create'));
    }
    // A Job pulls a new image before the last pod goes.
    if (isKind(object, Kinds.StatefulSet, Kinds.Deployment))
      grant(Kinds.Job, namespace, only(...READ, 'create', 'patch', 'delete'));
    if (isKind(object, Kinds.Deployment)) grant(Kinds.ReplicaSet, namespace, [...READ, ...only('delete')]);
    if (isKind(object, Kinds.StatefulSet)) {
      grant(Kinds.Revision, namespace, ['list', ...only('get', 'patch')]);
      grant(Kinds.Pod, namespace, only('create'), '/eviction');
      grant(Kinds.Budget, namespace, ['list']);
    }
    if (object.moves) {
      grant(Kinds.Volume, undefined, [...READ, ...only('patch')]);
      grant(Kinds.Claim, namespace, ['create', ...only('delete')]);
      grant(Kinds.Job, namespace, [...READ, ...only('create', 'patch', 'delete')]);
      grant(Kinds.Pod, namespace, ['create', ...only('delete')]);
      grant(Kinds.CronJob, namespace, ['list']);
    }
    if (isKind(object, ...WORKLOAD_KINDS)) grant(Kinds.Autoscaler, namespace, ['list']);
    if (isCustom(object) && namespace) for (const kind of [Kinds.StatefulSet, Kinds.Job]) grant(kind, namespace, READ);
    if (isKind(object, POSTGRES_CLUSTER)) {
      const { apiVersion } = object;
      grant({ apiVersion, kind: 'Backup' }, namespace, [...READ, ...only('create', 'patch')]);
      grant({ apiVersion, kind: 'ImageCatalog' }, namespace, ['get']);
      grant({ apiVersion, kind: 'ClusterImageCatalog' }, undefined, ['get']);
      grant(object, namespace, only('patch'), '/status');
      // A Job pulls the new image before an upgrade.
      grant(Kinds.Job, namespace, only('create', 'patch', 'delete'));
    }
    if (isKind(object, PROMETHEUS)) grant(Kinds.StatefulSet, namespace, only('delete'));
    if (isKind(object, NODE_POOL)) grant({ apiVersion: 'core.strimzi.io/v1', kind: 'StrimziPodSet' }, namespace, READ);
    if (isKind(object, OPS_REQUEST))
      grant({ apiVersion: 'apps.kubeblocks.io/v1', kind: 'Cluster' }, namespace, ['get']);
    if (mayHaveClaims) {
      grant(Kinds.Claim, namespace, [...READ, 'patch']);
      grant(Kinds.StorageClass, undefined, ['list']);
      // Before a stop, the plan asks who else mounts the claims.
      grant(Kinds.CronJob, namespace, ['list']);
      // A volume may be being deleted, or share its folder with another.
      grant(Kinds.Volume, undefined, READ);
    }
  }
  return grants;
}

/** One rule for each API group and set of verbs. */
function rulesOf(grants: Grant[]): object[] {
  const byResource = new Map<string, Grant>();
  for (const grant of grants) {
    const key = `${grant.group}/${grant.resource}/${grant.names ?? ''}`;
    byResource.set(key, {
      ...grant,
      verbs: [...new Set([...(byResource.get(key)?.verbs ?? []), ...grant.verbs])].sort(),
    });
  }
  const rules = new Map<
    string,
    { apiGroups: string[]; resources: string[]; resourceNames?: string[]; verbs: string[] }
  >();
  for (const [, { group, resource, verbs, names }] of [...byResource].sort(([left], [right]) =>
    left < right ? -1 : 1,
  )) {
    const key = `${group} ${verbs} ${names}`;
    rules.set(key, {
      apiGroups: [group],
      resources: [...(rules.get(key)?.resources ?? []), resource],
      resourceNames: names,
      verbs,
    });
  }
  return [...rules.values()];
}
