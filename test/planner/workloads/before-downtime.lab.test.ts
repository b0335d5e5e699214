// What can be known not to work is found while the workload still runs.
import { database, deploy, uidsOf } from '../../helpers/databases.js';
import { applyCleanly, findingsOf, planOf } from '../../helpers/expectations.js';
import { CHECK, replicated } from '../../helpers/members.js';
import { movedFrom, store } from '../../helpers/moves.js';
import { exited } from '../../helpers/recovery.js';
import { deployment, pod } from '../../lab/manifests.js';
import { type Scenario, test } from '../../lab/scenario.js';

async function install(s: Scenario, ...objects: object[]) {
  await deploy(s, ...objects);
  await applyCleanly(s);
}

test.concurrent.for<[string, (image: string) => object]>([
  ['the only member of a set', (image) => database({ replicas: 1, image })],
  ['a Deployment that recreates', (image) => deployment('db', { image }, { spec: { strategy: { type: 'Recreate' } } })],
])('%s is not ended for an image that cannot be pulled', async ([, workload], { s, expect }) => {
  await install(s, workload('postgres:16.1'));
  const [{ metadata }] = await s.api.list('Pod');
  await deploy(s, workload('postgres:16.2-missing'));
  expect(exited(5, await s.apply())).toMatch(/missing cannot be pulled[\s\S]*Nothing has been stopped/);
  expect((await s.get('Pod', metadata.name)).metadata).toSatisfy(
    (now) => now.uid === metadata.uid && !now.deletionTimestamp,
  );

  // The control: the controller ends it first.
  await s.kubectl(['set', 'image', `${workload('').kind}/db`, 'main=postgres:16.2-missing']);
  await s.eventually(async () => !Object.values(await uidsOf(s, 'Pod')).includes(metadata.uid));
  await install(s, workload('postgres:16.3'));
});

test.concurrent('a PVC that may not be deleted blocks a rename', async ({ s, expect }) => {
  await install(s, store());
  await deploy(s, store('pg', { annotations: movedFrom('StatefulSet/db') }));
  expect(findingsOf(await planOf(s))).toEqual([]);

  const policy = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: s.namespace } };
  const matchConstraints = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': s.namespace } },
    resourceRules: [
      { apiGroups: [''], apiVersions: ['v1'], operations: ['DELETE'], resources: ['persistentvolumeclaims'] },
    ],
  };
  const validations = [{ expression: 'false', message: 'PVCs are protected here' }];
  await s.api.create({ ...policy, kind: 'ValidatingAdmissionPolicy', spec: { matchConstraints, validations } });
  const binding = { policyName: s.namespace, validationActions: ['Deny'] };
  await s.api.create({ ...policy, kind: 'ValidatingAdmissionPolicyBinding', spec: binding });
  const mayDelete = async () => (await s.kubectl(['delete', 'pvc', 'data-db-0', '--dry-run=server'])).code === 0;
  await s.eventually(async () => !(await mayDelete()));
  expect(exited(3, await s.plan())).toMatch(/Blocker \[cannot-move][\s\S]*PVCs are protected here/);
  await s.kubectl(['delete', 'validatingadmissionpolicybinding', s.namespace]);
  await s.eventually(mayDelete);
});

test.concurrent('two disruption budgets on one member block a roll', async ({ s, expect }) => {
  const budget = (name: string) => ({
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name },
    spec: { maxUnavailable: 1, selector: {} },
  });
  await install(s, replicated(), budget('ours'));
  await deploy(s, replicated({ version: 2 }), budget('ours'));
  expect(findingsOf(await planOf(s))).not.toContain('blocker pod-refused StatefulSet/db');
  await s.api.create(budget('theirs'));
  expect(findingsOf(await planOf(s))).toContain('blocker pod-refused StatefulSet/db');

  // The control: the server refuses for good.
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: 'db-0' } };
  const path = `/api/v1/namespaces/${s.namespace}/pods/db-0/eviction`;
  const { stderr } = await s.kubectl(['create', '--raw', path, '-f', '-'], { input: JSON.stringify(eviction) });
  expect(stderr).toContain('more than one PodDisruptionBudget');
});

test.concurrent.for([
  ['true', 'immediate', false],
  ['lab', 'immediate', false],
  ['mistyped', 'immediate', true],
  ['true', 'plain', true],
] as const)('a snapshot of the class %s, on %s storage', async ([name, storageClass, isBlocked], { s, expect }) => {
  await s.lab.enableSnapshots();
  const at = (image: string) =>
    database({ replicas: 1, image, storageClass, annotations: { 'gateplan/snapshot': name } });
  await install(s, at('postgres:16.1'));
  await deploy(s, at('postgres:16.2'));
  expect(findingsOf(await planOf(s))).toEqual(isBlocked ? ['blocker no-snapshots StatefulSet/db'] : []);
});

test.concurrent('a pod that has ended on a PVC blocks its rebuild', async ({ s, expect }) => {
  const at = (size: string) =>
    replicated({
      annotations: { 'gateplan/move-data': 'rebuild' },
      storage: { data: { size, storageClass: 'immediate' } },
    });
  await install(s, at('2Gi'));
  await s.api.create(pod('backup', { claims: ['data-db-1'] }));
  await s.eventually(async () => (await s.get('Pod', 'backup')).spec.nodeName);
  await deploy(s, at('1Gi'), CHECK);
  expect(exited(3, await s.plan())).toMatch(/Blocker \[claim-mounted][\s\S]*kubectl delete pod backup/);
});
