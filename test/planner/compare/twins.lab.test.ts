// Fields that the server refills when they leave git. The control is a plain server-side apply of the same two commits.
import { applyCleanly } from '../../helpers/expectations.js';
import { cronJob, deployment, merge } from '../../lab/manifests.js';
import { test } from '../../lab/scenario.js';

const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'mighty' } };
const named = (field: string) => ({ spec: { template: { spec: { [field]: 'mighty' } } } });
const policy = { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata: { name: 'one' } };

test.concurrent.for([
  ...['serviceAccountName', 'serviceAccount'].map((field) => ({
    field,
    object: deployment('one'),
    extra: named(field),
    left: ({ spec }) => spec.template.spec.serviceAccountName,
  })),
  {
    field: "a CronJob's account",
    object: cronJob('one'),
    extra: { spec: { jobTemplate: named('serviceAccountName') } },
    left: ({ spec }) => spec.jobTemplate.spec.template.spec.serviceAccountName,
  },
  {
    field: 'the last egress rule',
    object: { ...policy, spec: { podSelector: {} } },
    extra: { spec: { egress: [{ ports: [{ port: 53 }] }] } },
    left: ({ spec }) => spec.policyTypes.includes('Egress'),
  },
])('$field leaves git, and the cluster', async ({ object, extra, left }, { s, expect }) => {
  for (const version of [merge(object, extra), object]) {
    const control = merge(version, { metadata: { name: 'control' } });
    await s.commit({ 'deploy/all.yaml': [account, version], 'control.yaml': control });
    await applyCleanly(s);
    await s.kubectl(['apply', '--server-side', '-f', 'control.yaml']);
  }
  expect(left(await s.get(object.kind, 'control'))).toBeTruthy();
  expect(left(await s.get(object.kind, 'one'))).toBeFalsy();
});
