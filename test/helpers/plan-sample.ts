// A sound plan with one of everything: a volume growth, a recreated set, an upgrade while stopped, and a prune.
import { checksumOf, digestOf } from '../../src/plan/digest.js';
import type { Gate, Need, Plan, Step, TargetPlan } from '../../src/plan/model.js';

const ref = (apiVersion: string, kind: string, name: string) => ({ apiVersion, kind, namespace: 'shop', name });
export const db = ref('apps/v1', 'StatefulSet', 'db');
const job = ref('batch/v1', 'Job', 'upgrade');
const claim = ref('v1', 'PersistentVolumeClaim', 'data-db-0');
const scratch = ref('v1', 'PersistentVolumeClaim', 'scratch');
const DB = 'StatefulSet.apps/shop/db';

const gate = (wants: string, { name, ...kind }: typeof db, check: Gate['check']): Gate => ({
  wants,
  queries: { self: { ...kind, names: [name] } },
  check,
  essential: true,
});
const podsGone = () => gate('no pod of db', db, { type: 'pods-gone', selector: {}, claims: [], claimPrefixes: [] });
const after = (step: string, reason: string): Need[] => [{ step, until: 'open', reason }];

function sampleSteps(): Step[] {
  const steps: Omit<Step, 'cluster'>[] = [
    {
      id: 'grow',
      title: 'Grow data-db-0 to 11Gi',
      object: claim,
      needs: [],
      action: { type: 'patch', patch: { spec: { resources: { requests: { storage: '11Gi' } } } } },
    },
    {
      id: 'grown',
      title: 'Wait for the PVCs of db',
      needs: after('grow', 'it asks for the size'),
      gate: gate('1 PVC at 11Gi', claim, {
        type: 'claims',
        claims: [{ query: 'self', name: claim.name, size: '11Gi' }],
      }),
    },
    {
      id: 'orphan',
      title: 'Delete db, and keep its pods',
      object: db,
      needs: after('grown', 'PVCs grow first'),
      before: [{ type: 'hold', jobs: [] }],
      action: { type: 'delete', uid: 'u1', propagation: 'Orphan' },
      gate: gate('db is gone', db, { type: 'gone' }),
    },
    {
      id: 'recreate',
      title: 'Recreate db',
      object: db,
      needs: after('orphan', 'same name'),
      action: { type: 'create' },
    },
    {
      id: 'stop',
      title: 'Stop db',
      object: db,
      needs: after('recreate', 'it must exist'),
      action: { type: 'patch', patch: { spec: { replicas: 0 } } },
      gate: podsGone(),
    },
    {
      id: 'job',
      title: 'Run Job upgrade',
      object: job,
      needs: after('stop', 'it runs while db is stopped'),
      before: [{ type: 'receipt', key: 'j', receipt: { outcome: 'started', spec: 'h', stopped: { [DB]: [] } } }],
      guard: podsGone(),
      action: {
        type: 'create',
        manifest: {
          apiVersion: 'batch/v1',
          kind: 'Job',
          metadata: { name: 'upgrade', labels: { 'gateplan/owner': 'shop.shop' } },
          spec: { activeDeadlineSeconds: 9223372036854775807n, args: ['sh', '-c', 'set -e\npg_upgrade\n'] },
        },
      },
      gate: { ...gate('the Job completes', job, { type: 'job' }), timeoutSeconds: 1800 },
    },
    {
      id: 'template',
      title: 'Update db',
      object: db,
      needs: after('job', 'the data is upgraded first'),
      action: { type: 'apply', keepLive: [['spec', 'replicas']] },
    },
    {
      id: 'start',
      title: 'Start db',
      object: db,
      needs: after('template', 'it starts on the new image'),
      action: { type: 'patch', patch: {}, fromHold: [['spec', 'replicas']] },
      gate: gate('1 ready pod', db, { type: 'rollout' }),
      after: [{ type: 'release', key: DB }],
    },
    {
      id: 'prune',
      title: 'Delete scratch',
      object: scratch,
      needs: after('start', 'deletes come last'),
      action: { type: 'delete', uid: 'u2', propagation: 'Foreground' },
      gate: gate('scratch is gone', scratch, { type: 'gone' }),
    },
  ];
  return steps.map((step) => ({ cluster: 'main', ...step }));
}

export function sampleTarget(overrides: Partial<TargetPlan> = {}): TargetPlan {
  const image = ['spec', 'template', 'spec', 'containers', { name: 'db' }, 'image'];
  return {
    name: 'shop',
    namespace: 'shop',
    sources: [{ path: 'deploy' }],
    after: [],
    clusters: { main: { context: 'prod', server: 'https://prod.example', id: 'uid:1' } },
    basis: 'cluster',
    digest: '',
    allow: ['data-loss:persistentvolumeclaim/scratch'],
    consequences: [
      { type: 'run', object: job, message: 'It runs once.' },
      { type: 'downtime', object: db, message: 'It is stopped while the upgrade runs.' },
      { type: 'destroy', object: scratch, message: 'Its 5Gi of data are lost.' },
    ],
    findings: [
      {
        severity: 'risk',
        code: 'data-loss',
        risk: 'data-loss',
        allowed: true,
        object: scratch,
        origin: { file: 'deploy/db.yaml', line: 40 },
        message: 'The PVC left git.',
        next: 'Put it back, or allow it.',
      },
    ],
    changes: [
      { action: 'create', object: job, checked: 'deferred', fields: [] },
      {
        action: 'update',
        object: db,
        origin: { file: 'deploy/db.yaml', line: 1 },
        checked: 'server',
        fields: [
          { path: image, before: 'postgres:16', after: 'postgres:17', takenFrom: ['kubectl-edit'] },
          { path: ['spec', 'serviceName'], before: 'db', after: 'pg', immutable: true },
          { path: ['metadata', 'labels', 'gateplan/owner'], after: 'shop.shop' },
        ],
      },
      { action: 'delete', object: scratch, checked: 'server', fields: [] },
    ],
    unchanged: 12,
    steps: sampleSteps(),
    assumes: { holds: [], receipts: {} },
    bookkeeping: { remember: [], forget: [], dropReceipts: [], entries: [] },
    ...overrides,
  };
}

export function sealedPlan(...targets: TargetPlan[]): Plan {
  const plan: Plan = {
    format: 'gateplan/plan',
    version: 1,
    createdAt: '2026-01-01T00:00:00.000Z',
    checksum: '',
    source: { commit: '1a2b3c4d'.repeat(5) },
    targets: targets.map((target) => ({ ...target, digest: digestOf(target) })),
  };
  return { ...plan, checksum: checksumOf(plan) };
}
