import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { lasting } from '../../src/executor/lasting.js';
import { celFault, evaluateCel } from '../../src/gates/cel.js';
import { breachOf, judge } from '../../src/gates/judge.js';

const object = (kind, name, body: any = {}, metadata = {}) => ({
  apiVersion: kind === 'Pod' ? 'v1' : 'test/v1',
  kind,
  ...body,
  metadata: { name, namespace: 'shop', uid: `uid-${name}`, generation: 1, ...metadata },
});
const is = (type, status = 'True', more = {}) => ({ type, status, ...more });
const ownedBy = (kind, name, uid = `uid-${name}`) => ({ ownerReferences: [{ kind, name, uid, controller: true }] });
const DYING = { deletionTimestamp: '2026-01-01T00:00:00Z' };
const READY = { phase: 'Running', conditions: [is('Ready')] };
const stuck = (reason, lastState = {}) => ({
  phase: 'Pending',
  containerStatuses: [{ name: 'main', state: { waiting: { reason } }, lastState }],
});
const CRASHING = stuck('CrashLoopBackOff', { terminated: { exitCode: 1 } });
const EXITED = {
  phase: 'Failed',
  containerStatuses: [{ name: 'main', state: { terminated: { reason: 'Error', exitCode: 3 } } }],
};
const pod = (name, status: any = READY, metadata = {}, spec = {}) => object('Pod', name, { status, spec }, metadata);

/** `self` expects the object that is given, or else StatefulSet/db. */
function verdict(check, { self, ...others }: any, elapsed = 0) {
  const queries: any = Object.fromEntries(Object.keys(others).map((name) => [name, { apiVersion: 'v1', kind: 'Pod' }]));
  queries.self = { apiVersion: 'test/v1', kind: self?.kind ?? 'StatefulSet', names: [self?.metadata.name ?? 'db'] };
  const gate = { wants: '', queries, check: typeof check === 'string' ? { type: check } : check };
  return judge(gate, { ...others, self: self ? [self] : [] }, elapsed);
}

/** Each case is a name, what is observed, the expected `state: sees`, and the seconds elapsed. */
function table(check, cases: [string, any, string, number?][]) {
  test.each(cases.map(([name, observed, expected, elapsed]) => ({ name, observed, expected, elapsed })))(
    '$name',
    ({ observed, expected, elapsed }) => {
      const { state, sees } = verdict(check, observed, elapsed);
      expect(`${state}: ${sees}`).toBe(expected);
    },
  );
}

describe('every check of an expected object', () => {
  const plain = 'exists observed rollout pod job bound address established available endpoints adopted'.split(' ');
  const checks = [
    ...plain.map((type) => ({ type })),
    { type: 'conditions', expectsStatus: false, settleSeconds: 0 },
    { type: 'cel', ready: 'true' },
  ];

  test.each(checks)('$type waits for one that is missing or dying', (check) => {
    expect(verdict(check, {})).toMatchObject({ state: 'waiting', sees: 'StatefulSet/db does not exist' });
    expect(verdict(check, { self: object('Trellis', 'a', {}, { ...DYING, finalizers: ['x/y'] }) })).toMatchObject({
      state: 'waiting',
      sees: 'Trellis/a is being deleted, held by the finalizer x/y',
    });
  });

  test('gives a verdict on any junk', () => {
    const junk = fc.dictionary(
      fc.constantFrom('conditions', 'phase', 'replicas', 'observedGeneration', 'containerStatuses', 'loadBalancer'),
      fc.jsonValue({ maxDepth: 2 }),
    );
    const property = fc.property(fc.constantFrom(...checks), junk, junk, (check, spec, status) => {
      const { sees } = verdict(check, { self: object('Deployment', 'a', { spec, status }) });
      expect(sees).toMatch(/^.+$/);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe('rollout of a StatefulSet', () => {
  const set = (status = {}, spec = {}, metadata = {}) => {
    const done = {
      observedGeneration: 1,
      replicas: 3,
      availableReplicas: 3,
      updatedReplicas: 3,
      updateRevision: 'new',
    };
    return object('StatefulSet', 'db', { spec: { replicas: 3, ...spec }, status: { ...done, ...status } }, metadata);
  };
  const member = (index, status: any = READY, hash = 'new', more = {}) =>
    pod(`db-${index}`, status, {
      ...ownedBy('StatefulSet', 'db'),
      labels: { 'controller-revision-hash': hash },
      ...more,
    });
  const partition = (partition) => ({ updateStrategy: { rollingUpdate: { partition } } });
  const two = set({ availableReplicas: 2 });
  const empty = set({ replicas: 0, availableReplicas: 0, updatedReplicas: 0 }, { replicas: 0 });
  const unschedulable = {
    conditions: [is('PodScheduled', 'False', { reason: 'Unschedulable', message: 'no\nnodes' })],
  };

  // biome-ignore format: a table
  table('rollout', [
    ['from the status alone', { self: set() }, 'open: 3/3 ready'],
    ['an old status', { self: set({}, {}, { generation: 2 }) }, 'waiting: waiting for the controller to see the change: observedGeneration is 1 of 2'],
    ['a crash loop', { self: two, pods: [member(0), member(1, CRASHING)] }, 'waiting: 2/3 ready, waiting for db-1: CrashLoopBackOff (exit code 1)'],
    ['a pull back-off', { self: two, pods: [member(1, stuck('ImagePullBackOff'))] }, 'waiting: 2/3 ready, waiting for db-1: ImagePullBackOff'],
    ['no node', { self: two, pods: [member(1, unschedulable)] }, 'waiting: 2/3 ready, waiting for db-1: Unschedulable: no nodes'],
    ['a bad image name', { self: two, pods: [member(1, stuck('InvalidImageName'))] }, 'failed: 2/3 ready, db-1 cannot start: InvalidImageName'],
    ['a bad image name of the former revision', { self: two, pods: [member(1, stuck('InvalidImageName'), 'old')] }, 'waiting: 2/3 ready, waiting for db-1: InvalidImageName'],
    ["another workload's pod", { self: set(), pods: [pod('x', CRASHING, DYING)] }, 'open: 3/3 ready'],
    ['a terminating pod', { self: set(), pods: [member(3, READY, 'new', DYING)] }, 'waiting: 3/3 ready, waiting for db-3 (terminating) to go'],
    ['at zero, with a pod left', { self: empty, pods: [member(0)] }, 'waiting: 0/0 ready, waiting for db-0 (Running) to go'],
    ['at zero', { self: empty, pods: [] }, 'open: no pods are wanted, and none is left'],
    ['half updated', { self: set({ updatedReplicas: 1 }) }, 'waiting: 3/3 ready, 1/3 updated'],
    ['OnDelete', { self: set({ updatedReplicas: 0 }, { updateStrategy: { type: 'OnDelete' } }), pods: [member(0, READY, 'old')] }, 'open: 3/3 ready; the OnDelete strategy leaves 3 old pods running'],
    ['OnDelete, not ready', { self: set({ availableReplicas: 0 }, { updateStrategy: { type: 'OnDelete' } }) }, 'waiting: 0/3 ready'],
    ['partition 2, none updated', { self: set({ updatedReplicas: 0 }, partition(2)) }, 'waiting: 3/3 ready, 0/1 updated'],
    ['partition 2', { self: set({ updatedReplicas: 1 }, partition(2)) }, 'open: 3/3 ready; partition 2 leaves 2 old pods running'],
    ['partition 2, more updated', { self: set({}, partition(2)) }, 'open: 3/3 ready'],
    ['partition 3', { self: set({ updatedReplicas: 0 }, partition(3)) }, 'open: 3/3 ready; partition 3 leaves 3 old pods running'],
  ]);

  test('points at the log of the run that crashed', () => {
    expect(verdict('rollout', { self: two, pods: [member(1, CRASHING)] }).suspects).toEqual([
      {
        object: { apiVersion: 'v1', kind: 'Pod', namespace: 'shop', name: 'db-1' },
        uid: 'uid-db-1',
        container: 'main',
        previous: true,
      },
    ]);
  });
});

describe('rollout of other workloads', () => {
  const revision = (number) => ({ annotations: { 'deployment.kubernetes.io/revision': number } });
  const template = (image, labels = {}) => ({ metadata: { labels }, spec: { containers: [{ image }] } });
  const deployment = (status = {}, spec = {}, number = '2') => {
    const done = { observedGeneration: 1, replicas: 1, availableReplicas: 1, updatedReplicas: 1 };
    const body = { spec: { template: template('new'), ...spec }, status: { ...done, ...status } };
    return object('Deployment', 'api', body, revision(number));
  };
  const replicaSets = ['old', 'new'].map((hash, index) => {
    const labels = { 'pod-template-hash': hash };
    const metadata = { ...ownedBy('Deployment', 'api'), ...revision(`${index + 1}`), labels };
    return object('ReplicaSet', `api-${hash}`, { spec: { template: template(hash, labels) } }, metadata);
  });
  const replica = (hash, status: any = READY) =>
    pod(`api-${hash}-x`, status, { ...ownedBy('ReplicaSet', `api-${hash}`), labels: { 'pod-template-hash': hash } });
  const late = (name) => {
    const cause = { reason: 'ProgressDeadlineExceeded', message: `ReplicaSet "${name}" has timed out progressing.` };
    return { self: deployment({ availableReplicas: 0, conditions: [is('Progressing', 'False', cause)] }), replicaSets };
  };
  const refused = [is('ReplicaFailure', 'True', { reason: 'FailedCreate', message: 'exceeded quota' })];
  const daemons = (status, spec = {}) =>
    object('DaemonSet', 'logs', { spec, status: { observedGeneration: 1, desiredNumberScheduled: 2, ...status } });
  const everywhere = { currentNumberScheduled: 2, numberAvailable: 2 };

  // biome-ignore format: a table
  table('rollout', [
    ['done', { self: deployment(), replicaSets, pods: [replica('new')] }, 'open: 1/1 ready'],
    ['maxUnavailable excuses nothing', { self: deployment({ availableReplicas: 0 }, { strategy: { rollingUpdate: { maxUnavailable: 1 } } }) }, 'waiting: 0/1 ready'],
    ['only the old pod is available', { self: deployment({ replicas: 2 }), replicaSets, pods: [replica('old'), replica('new', CRASHING)] }, 'waiting: 1/1 ready, waiting for api-new-x: CrashLoopBackOff (exit code 1)'],
    ['an old pod that the status no longer counts', { self: deployment(), replicaSets, pods: [replica('old')] }, 'waiting: 1/1 ready, waiting for api-old-x (Running) to go'],
    ['an evicted old pod', { self: deployment(), replicaSets, pods: [replica('old', EXITED), replica('new')] }, 'open: 1/1 ready'],
    ['a fix under Recreate', { self: deployment({ availableReplicas: 0, updatedReplicas: 0 }, {}, '1'), replicaSets: replicaSets.slice(0, 1), pods: [replica('old', stuck('InvalidImageName'))] }, 'waiting: 0/1 ready, 0/1 updated, waiting for api-old-x: InvalidImageName'],
    ['paused', { self: deployment({ updatedReplicas: 0 }, { paused: true }) }, 'open: 1/1 ready; it is paused, so nothing rolls out'],
    ['a quota', { self: deployment({ replicas: 0, availableReplicas: 0, updatedReplicas: 0, conditions: refused }) }, 'waiting: 0/1 ready, FailedCreate: exceeded quota'],
    ["an earlier rollout's deadline", late('api-old'), 'waiting: 0/1 ready', 999],
    ['a deadline that passed before this run', late('api-new'), 'waiting: 0/1 ready', 5],
    ["this rollout's deadline", late('api-new'), 'failed: ProgressDeadlineExceeded: 0/1 ready', 30],
    ['a DaemonSet', { self: daemons({ ...everywhere, updatedNumberScheduled: 2 }) }, 'open: 2/2 ready'],
    ['a DaemonSet under way', { self: daemons({ ...everywhere, updatedNumberScheduled: 1 }) }, 'waiting: 2/2 ready, 1/2 updated'],
    ['an OnDelete DaemonSet', { self: daemons(everywhere, { updateStrategy: { type: 'OnDelete' } }) }, 'open: 2/2 ready; the OnDelete strategy leaves 2 old pods running'],
    ['a ReplicaSet', { self: object('ReplicaSet', 'r', { status: { observedGeneration: 1, replicas: 1, availableReplicas: 1 } }) }, 'open: 1/1 ready'],
  ]);
});

describe('pods and Jobs', () => {
  const job = (conditions, spec = {}) => object('Job', 'reshape', { spec, status: { conditions } });
  const worker = (status, uid?) => pod('reshape-x', status, ownedBy('Job', 'reshape', uid));

  table('pod', [
    ['ready', { self: pod('a') }, 'open: ready'],
    ['succeeded', { self: pod('a', { phase: 'Succeeded' }) }, 'open: succeeded'],
    ['failed', { self: pod('a', EXITED) }, 'failed: failed: Error (exit code 3)'],
    ['crashing', { self: pod('a', CRASHING) }, 'waiting: CrashLoopBackOff (exit code 1)'],
  ]);
  // biome-ignore format: a table
  table('job', [
    ['merely started', { self: job([]), pods: [worker(READY)] }, 'waiting: 0/1 done, waiting for reshape-x (Running)'],
    ['only about to complete', { self: job([is('SuccessCriteriaMet')]) }, 'waiting: 0/1 done'],
    ['complete', { self: job([is('Complete')]), pods: [worker({ phase: 'Succeeded' })] }, 'open: complete'],
    ['complete, with a pod running', { self: job([is('Complete')]), pods: [worker(READY)] }, 'waiting: complete, waiting for reshape-x (Running) to end'],
    ['about to fail', { self: job([is('FailureTarget', 'True', { reason: 'BackoffLimitExceeded' })]), pods: [worker(EXITED)] }, 'failed: failed: BackoffLimitExceeded; reshape-x: Error (exit code 3)'],
    ['between attempts', { self: job([]), pods: [worker(EXITED)] }, 'waiting: 0/1 done; reshape-x: Error (exit code 3)'],
    ["a namesake's broken pod", { self: job([]), pods: [worker(stuck('InvalidImageName'), 'former')] }, 'waiting: 0/1 done'],
    ['suspended', { self: job([], { suspend: true }) }, 'waiting: suspended'],
  ]);

  test('blames the container that failed, and not the sidecar that was killed after it', () => {
    const initContainerStatuses = [{ name: 'proxy', state: { terminated: { reason: 'Error', exitCode: 137 } } }];
    const failed = worker({ ...EXITED, initContainerStatuses });
    failed.spec = { initContainers: [{ name: 'proxy', restartPolicy: 'Always' }] };
    expect(verdict('job', { self: job([is('Failed')]), pods: [failed] })).toMatchObject({
      sees: expect.stringContaining('exit code 3'),
      suspects: [{ container: 'main' }],
    });
  });

  test('says what readiness shows, where there is no probe', () => {
    const seen = (container) => verdict('pod', { self: pod('a', READY, {}, { containers: [container] }) }).sees;
    expect(seen({ name: 'main' })).toBe('ready; with no readiness probe on main, ready only means started');
    expect(seen({ name: 'main', readinessProbe: {} })).toBe('ready');
  });
});

describe('Services, claims and API extensions', () => {
  const service = (type, status = {}) => object('Service', 'hook', { spec: { type }, status });
  const slices = (...ready) => {
    const endpoints = ready.map((ready) => ({ conditions: { ready } }));
    return [object('EndpointSlice', 's', { endpoints }, { labels: { 'kubernetes.io/service-name': 'hook' } })];
  };
  const saying = (...conditions) => ({ self: object('Thing', 'a', { status: { conditions } }) });

  // biome-ignore format: a table
  table('address', [
    ['no address', { self: service('LoadBalancer') }, 'waiting: no load balancer address yet (gateplan/wait: "false" switches this wait off)'],
    ['an address', { self: service('LoadBalancer', { loadBalancer: { ingress: [{ hostname: 'lb' }] } }) }, 'open: has the address lb'],
  ]);
  // biome-ignore format: a table
  table('endpoints', [
    ['no ready endpoint', { self: service('ClusterIP'), slices: slices(false) }, 'waiting: Service/hook has 0/1 endpoints ready'],
    ['a ready endpoint', { self: service('ClusterIP'), slices: slices(false, true) }, 'open: 1 ready endpoint'],
    ['an external name', { self: service('ExternalName') }, 'open: points to an external name'],
  ]);
  table('bound', [
    ['pending', { self: object('Claim', 'a') }, 'waiting: Pending, with no volume yet'],
    ['bound', { self: object('Claim', 'a', { status: { phase: 'Bound' } }) }, 'open: bound'],
  ]);
  table('established', [
    ['installing', saying(is('Established', 'False')), 'waiting: not established yet'],
    ['a name clash', saying(is('NamesAccepted', 'False')), 'failed: NamesAccepted is False'],
    ['established', saying(is('Established')), 'open: established'],
  ]);
  table('available', [
    ['unavailable', saying(is('Available', 'False', { reason: 'Missing' })), 'waiting: Available is False: Missing'],
    ['available', saying(is('Available')), 'open: available'],
  ]);
});

describe('absence', () => {
  const stopped = (status = {}) =>
    object(
      'StatefulSet',
      'db',
      { spec: { replicas: 0 }, status: { observedGeneration: 2, ...status } },
      { generation: 2 },
    );
  const mounting = (claimName, metadata = {}) =>
    pod('x', READY, metadata, { volumes: [{ persistentVolumeClaim: { claimName } }] });
  const labels = { app: 'db' };
  const podsGone = {
    type: 'pods-gone',
    selector: { matchLabels: labels },
    claims: ['shared'],
    claimPrefixes: ['data-db-'],
    exceptJobs: ['upgrade'],
  };
  const member = (uid) => pod('db-0', READY, ownedBy('StatefulSet', 'db', uid));

  // biome-ignore format: a table
  table('gone', [
    ['gone', { pods: [pod('other')] }, 'open: gone'],
    ['a finalizer', { self: object('Trellis', 'a', {}, { ...DYING, finalizers: ['x/y'] }) }, 'waiting: Trellis/a is being deleted, held by the finalizer x/y'],
    ['a pod outlives it', { pods: [member('former')] }, 'waiting: waiting for db-0 (Running) to go'],
    ['pods not read', { pods: undefined }, 'waiting: could not read Pod objects yet'],
  ]);
  // biome-ignore format: a table
  table({ type: 'gone', uid: 'uid-a' }, [
    ['the one that was deleted', { self: object('Trellis', 'a', {}, DYING) }, 'waiting: Trellis/a is being deleted'],
    ['another of its name', { self: object('Trellis', 'a', {}, { uid: 'later' }) }, 'open: gone, and another of its name has been created since'],
  ]);
  // biome-ignore format: a table
  table(podsGone, [
    ['stopped', { self: stopped(), pods: [pod('other'), mounting('data-db-backup-0')] }, 'open: no pod is left'],
    ['absent', { pods: [] }, 'open: no pod is left'],
    ['no query for pods', { self: stopped() }, 'waiting: could not read the pods yet'],
    ['not scaled down', { self: object('StatefulSet', 'db'), pods: [] }, 'waiting: StatefulSet/db is not scaled to 0'],
    ['the zero not yet seen', { self: stopped({ observedGeneration: 1 }), pods: [] }, 'waiting: waiting for the controller to see the change: observedGeneration is 1 of 2'],
    ['still counted', { self: stopped({ replicas: 1 }), pods: [] }, 'waiting: its controller still counts 1 pod'],
    ['terminating, whatever its phase', { pods: [pod('db-0', EXITED, { labels, ...DYING })] }, 'waiting: 1 pod left: db-0 (terminating)'],
    ['ended for good', { pods: [pod('db-0', EXITED, { labels })] }, 'open: no pod is left'],
    ['a stranger on a PVC', { pods: [mounting('shared')] }, 'waiting: 1 pod left: x (Running)'],
    ["a stranger on an ordinal's PVC", { pods: [mounting('data-db-12')] }, 'waiting: 1 pod left: x (Running)'],
    ["the Job's own pod", { pods: [mounting('shared', ownedBy('Job', 'upgrade'))] }, 'open: no pod is left'],
  ]);
  // biome-ignore format: a table
  table('adopted', [
    ['adopted', { self: stopped(), pods: [member('uid-db'), pod('db-backup-0')] }, 'open: 1 pod adopted'],
    ['an orphan', { self: stopped(), pods: [pod('db-0')] }, 'waiting: 0/1 adopted, waiting for db-0'],
    ['a PVC of the former set', { self: stopped(), pods: [], claims: [object('Claim', 'data-db-0', {}, ownedBy('StatefulSet', 'db', 'former'))] }, 'waiting: the former StatefulSet is still the owner of data-db-0'],
  ]);
  table({ type: 'only', uids: ['uid-a'] }, [
    ['a known object', { self: object('Trellis', 'a') }, 'open: nothing but what the plan knew'],
    ['no object', {}, 'open: nothing but what the plan knew'],
    ['a stranger', { self: object('Trellis', 'b') }, 'failed: it has gained shop/Trellis/b'],
  ]);
});

describe('claims', () => {
  const claim = (name, storage, status = {}, request = '11Gi') =>
    object('Claim', name, {
      spec: { resources: { requests: { storage: request } } },
      status: { phase: 'Bound', capacity: { storage }, ...status },
    });
  const at = (stage, storage = '11Gi') => ({
    allocatedResourceStatuses: { storage: stage },
    allocatedResources: { storage },
  });
  function judgeWith(far, pendingOk = false) {
    const query = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace: 'shop' };
    const claims = [
      { query: 'near', name: 'a', size: '11Gi' },
      { query: 'far', name: 'b', size: '11Gi', pendingOk },
    ];
    const gate: any = {
      queries: { near: query, far: { ...query, cluster: 'east' } },
      check: { type: 'claims', claims },
    };
    return judge(gate, { near: [claim('a', '12Gi'), claim('b', '12Gi')], far: far ? [far] : [] }, 0);
  }

  // biome-ignore format: a table
  test.each([
    ['grown', claim('b', '11264Mi'), false, 'open: 2/2 at size'],
    ['missing on its own cluster', undefined, false, 'waiting: 1/2, waiting for b on east: it does not exist'],
    ['only asked', claim('b', '10Gi'), true, 'waiting: 1/2, waiting for b on east: 10Gi of 11Gi, the resize has not started'],
    ['not asked', claim('b', '10Gi', {}, '10Gi'), true, 'waiting: 1/2, waiting for b on east: 10Gi of 11Gi, and it requests only 10Gi'],
    ['pending, where that will do', claim('b', '10Gi', at('NodeResizePending')), true, 'open: 2/2 grown, 1 to finish at the next mount'],
    ['pending, where it will not', claim('b', '10Gi', at('NodeResizePending')), false, 'waiting: 1/2, waiting for b on east: 10Gi of 11Gi, FileSystemResizePending: the node has yet to grow the file system, under a running pod'],
    ['pending for an earlier size', claim('b', '9Gi', at('NodeResizePending', '10Gi')), true, 'waiting: 1/2, waiting for b on east: 9Gi of 11Gi, NodeResizePending'],
    ['infeasible', claim('b', '10Gi', at('ControllerResizeInfeasible')), false, 'failed: 1/2, b on east cannot grow: 10Gi of 11Gi, ControllerResizeInfeasible'],
    ['infeasible at an earlier size', claim('b', '10Gi', at('ControllerResizeInfeasible', '9Ti')), false, 'waiting: 1/2, waiting for b on east: 10Gi of 11Gi, ControllerResizeInfeasible'],
  ])('%s', (_name, far, pendingOk, expected) => {
    const { state, sees } = judgeWith(far, pendingOk);
    expect(`${state}: ${sees}`).toBe(expected);
  });

  test('a suspect names its cluster', () => {
    expect(judgeWith(undefined).suspects).toMatchObject([
      { cluster: 'east', object: { name: 'b', namespace: 'shop' } },
    ]);
  });
});

describe('custom resources', () => {
  const trellis = (status, generation = 4) => ({ self: object('Trellis', 'a', { status }, { generation }) });
  const LAG = 'waiting: waiting for the controller to see the change: observedGeneration is 3 of 4';
  const conditions = { type: 'conditions', expectsStatus: true, settleSeconds: 10 };

  // biome-ignore format: a table
  table(conditions, [
    ['ready', trellis({ observedGeneration: 4, conditions: [is('Ready')] }), 'open: Ready is True'],
    ['an old status', trellis({ observedGeneration: 3, conditions: [is('Ready')] }), LAG, 99],
    ['an old status, dated in text', trellis({ observedGeneration: '3', conditions: [is('Ready')] }), LAG, 99],
    ['an old condition', trellis({ observedGeneration: 4, conditions: [is('Ready', 'True', { observedGeneration: 3 })] }), LAG, 99],
    ['an old failure', trellis({ conditions: [is('Stalled', 'True', { observedGeneration: 3 })] }), LAG, 99],
    ['stalled', trellis({ observedGeneration: 4, conditions: [is('Ready'), is('Stalled')] }), 'failed: Stalled is True'],
    ['reconciling', trellis({ observedGeneration: 4, conditions: [is('Ready'), is('Reconciling')] }), 'waiting: Reconciling is True'],
    ['Ready outranks Available', trellis({ conditions: [is('Available'), is('Ready', 'False')] }), 'waiting: Ready is False', 99],
    ['available', trellis({ conditions: [is('Available')] }, 1), 'open: Available is True'],
    ['undated', trellis({ conditions: [is('Ready')] }), 'waiting: Ready is True, but that may describe the previous spec'],
    ['undated, and settled', trellis({ conditions: [is('Ready')] }), 'open: Ready is True', 10],
    ['no status', trellis(undefined, 1), 'waiting: no controller has reported on it yet'],
    ['no status, and settled', trellis({}, 1), 'open: exists, but no controller reported on it', 10],
    ['no Ready condition', trellis({ phase: 'Grown' }, 1), 'waiting: no Ready condition yet'],
    ['ready, and not synced', trellis({ conditions: [is('Ready'), is('Synced', 'False', { message: 'no' })] }), 'waiting: Synced is False: no', 99],
    ['not accepted', trellis({ conditions: [is('Accepted', 'False')] }), 'waiting: Accepted is False', 99],
    ['failed', trellis({ conditions: [is('Failed')] }), 'waiting: Failed is True', 99],
    ['not failed', trellis({ conditions: [is('Ready'), is('Failed', 'False')] }), 'open: Ready is True', 99],
    ['failed before it got ready', trellis({ conditions: [is('Failed', 'True', { lastTransitionTime: '1' }), is('Ready', 'True', { lastTransitionTime: '2' })] }), 'open: Ready is True', 99],
    ['a failed phase', trellis({ phase: 'Failed', message: 'no' }), 'waiting: its phase is Failed: no', 99],
    ['a route that one parent refuses', trellis({ parents: [{ conditions: [is('Accepted')] }, { conditions: [is('Accepted', 'False')] }] }), 'waiting: Accepted is False', 99],
    ['a route that all accept', trellis({ parents: [{ conditions: [is('Accepted')] }] }), 'open: exists, and reports no Ready condition', 99],
  ]);
  table({ ...conditions, expectsStatus: false }, [['no status expected', trellis(undefined), 'open: exists']]);
  // biome-ignore format: a table
  table({ type: 'cel', ready: 'status.phase == "Up"', failed: 'status.broken' }, [
    ['true', trellis({ phase: 'Up' }), 'open: `status.phase == "Up"` is true'],
    ['false', trellis({ phase: 'Down' }), 'waiting: `status.phase == "Up"` is false: status.phase is "Down"'],
    ['a missing key', trellis({}), 'waiting: `status.phase == "Up"` has no value yet (No such key: phase)'],
    ['failure comes first', trellis({ phase: 'Up', broken: true }), 'failed: `status.broken` is true'],
    ['neither is trusted on an old status', trellis({ phase: 'Up', broken: true, observedGeneration: 3 }), LAG],
  ]);
  table({ type: 'all', checks: [conditions, { type: 'cel', failed: 'status.broken' }] }, [
    ['a failure outranks a wait', trellis({ broken: true }), 'failed: `status.broken` is true'],
    ['all open', trellis({ conditions: [is('Ready')] }, 1), 'open: Ready is True; has not failed'],
  ]);

  test('a doubt says when to look again, also behind another wait', () => {
    const check = { type: 'all', checks: [{ type: 'cel', ready: 'false' }, conditions] };
    expect(verdict(check, trellis(undefined)).recheckAtSeconds).toBe(10);
  });

  test.each([
    ['spec.replicas - 1 == 2 && self.kind == object.kind', true],
    ['quantity(spec.size) > quantity("1G") && quantity("500m") < 1 && quantity(2) == quantity("2000m")', true],
    ['status.conditions.exists(c, c.type == "Ready" && c.status == "True")', true],
    ['has(status.nothing) || status.?nothing.orValue(0) > 0', false],
    ['spec.constructor', 'mine'],
    ['spec.ratio < 1 && spec.nothing == null', true],
    ['status.nothing == 1', undefined],
    ['quantity("lots") > 0', undefined],
  ])('%s is %s', (expression, value) => {
    const spec = { replicas: 3, size: '1Gi', constructor: 'mine', ratio: 0.5, nothing: null };
    expect(evaluateCel(expression, object('T', 'a', { spec, status: { conditions: [is('Ready')] } }))).toBe(value);
  });

  test.each([
    ['status.phase = "Up"', /column 14$/],
    ['status.ok &&\n  )', /line 2, column 3$/],
    ['"Ready"', /type string/],
    ['nosuch(status)', /nosuch/],
    ['', /./],
  ])('%j is refused at plan time', (expression, fault) => {
    expect(celFault(expression)).toMatch(fault);
  });

  test.each(['status.ok', 'quantity(status.size) >= quantity("1Gi")', 'quantity(status.size) > 5'])(
    '%s is accepted',
    (expression) => expect(celFault(expression)).toBeUndefined(),
  );
});

describe('peers-ready', () => {
  const LEADS = { labels: { role: 'primary' } };
  const check = { type: 'peers-ready', pod: 'db-2', peers: ['db-0'], primary: { key: 'role', value: 'primary' } };
  table(check, [
    ['another leads', { pods: [pod('db-0'), pod('db-1', READY, LEADS)] }, 'open: db-1 is the primary'],
    ['no pod', { pods: [] }, 'waiting: db-0 is not ready'],
    ['a peer terminates', { pods: [pod('db-0', READY, DYING)] }, 'waiting: db-0 is not ready'],
    ['none leads', { pods: [pod('db-0')] }, 'waiting: no member has the label role=primary'],
    ['it leads', { pods: [pod('db-0'), pod('db-2', READY, LEADS)] }, 'waiting: db-2 is still the primary'],
    [
      'the primary, which leaves later, terminates',
      { pods: [pod('db-0'), pod('db-1', READY, { ...LEADS, ...DYING })] },
      'waiting: the primary db-1 is terminating',
    ],
  ]);
});

describe('the turn to give up claims', () => {
  const spec = { volumeClaimTemplates: [{ metadata: { name: 'data' } }] };
  const self = object('StatefulSet', 'db', { spec, status: { observedGeneration: 1 } });
  const roll = { first: 0, replicas: 1, oldClaims: ['uid-data-db-0'] };
  const check = { type: 'turn', for: 'claims', primary: 'goes', roll, oldPods: { 'db-0': 'uid-db-0' } };
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data-db-0' } }];
  const member = (metadata = {}) => pod('db-0', READY, metadata, { volumes });
  const claim = (metadata = {}) => object('PersistentVolumeClaim', 'data-db-0', {}, metadata);

  // The step deletes by name, and the controller may give that name to the new claim at any moment.
  test.each([
    ['is in use', [member()], [claim()], 'db-0'],
    ['is terminating', [member(DYING)], [claim(DYING)], undefined],
    ['is gone', [], [], undefined],
  ])('with an old claim that %s', (_name, pods, claims, chosen) => {
    const { state, turn } = verdict(check, { self, pods, claims });
    expect([state, turn.chosen?.name]).toEqual(['open', chosen]);
  });
});

describe('a guard that has been open', () => {
  const stopped = { type: 'pods-gone', selector: { matchLabels: { app: 'db' } }, claims: [], claimPrefixes: [] };
  const edited = (replicas) =>
    object('StatefulSet', 'db', { spec: { replicas }, status: { observedGeneration: 1 } }, { generation: 2 });
  const paused = { type: 'reconciler', stage: 'paused' };
  const asked = (suspend) =>
    object('Kustomization', 'db', { spec: { suspend } }, { annotations: { 'reconcile.fluxcd.io/requestedAt': 'now' } });
  const member = pod('db-0', READY, { labels: { app: 'db' } });

  test.each([
    ['outlasts an edit that the controller has yet to see', stopped, edited(0), [], undefined],
    ['is broken by a pod meanwhile', stopped, edited(0), [member], '1 pod left: db-0 (Running)'],
    ['is broken by a scale-up', stopped, edited(1), [], 'StatefulSet/db is not scaled to 0'],
    ['outlasts a request that Flux has yet to answer', paused, asked(true), [], undefined],
    ['is broken by a resume', paused, asked(false), [], 'someone has resumed it'],
  ])('%s', (_, check, self, pods, sees) => {
    const gate: any = {
      wants: '',
      queries: { self: { kind: self.kind, names: ['db'] }, pods: { kind: 'Pod' } },
      check,
    };
    expect(breachOf(gate, { self: [self], pods })?.sees).toBe(sees);
    expect(judge(gate, { self: [self], pods }, 0).state).not.toBe('open');
  });
});

describe('a reconciler', () => {
  const ASKED = { annotations: { 'reconcile.fluxcd.io/requestedAt': 'now' } };
  const flux = (spec, status) => ({ self: object('Kustomization', 'db', { spec, status }, ASKED) });
  const ANSWERED = { lastHandledReconcileAt: 'now', observedGeneration: 1 };
  const stage = (name, commit?) => ({ type: 'reconciler', stage: name, commit });

  table(stage('paused'), [
    [
      'is not paused before it has answered',
      flux({ suspend: true }, { lastHandledReconcileAt: 'before' }),
      'waiting: its controller has not answered yet',
    ],
    ['is paused once it has', flux({ suspend: true }, ANSWERED), 'open: suspended'],
    ['that someone resumes fails the gate', flux({}, ANSWERED), 'failed: someone has resumed it'],
  ]);
  table(stage('applied', 'c0ffee'), [
    [
      'has not applied what it has only tried',
      flux({}, { lastAppliedRevision: 'old', lastAttemptedRevision: 'c0ffee' }),
      'waiting: applied only old',
    ],
    [
      'has applied a commit whose health it waits for',
      flux(
        {},
        { lastAttemptedRevision: 'c0ffee', conditions: [is('Ready', 'False', { reason: 'HealthCheckFailed' })] },
      ),
      'open: applied',
    ],
  ]);
  table(stage('converged', ''), [
    [
      'is not done by an old Ready',
      flux({}, { observedGeneration: 1, conditions: [is('Ready')] }),
      'waiting: the controller has not finished its run',
    ],
    [
      'that has stalled fails the gate',
      flux({}, { ...ANSWERED, conditions: [is('Stalled', 'True', { reason: 'RetriesExceeded' })] }),
      'failed: the controller has given up: RetriesExceeded',
    ],
    ['is done when it has answered, and is ready', flux({}, { ...ANSWERED, conditions: [is('Ready')] }), 'open: ready'],
  ]);
});

describe('a custom resource that says "not yet"', () => {
  const stateOf = (kind, status) =>
    verdict({ type: 'conditions', expectsStatus: true, settleSeconds: 0 }, { self: object(kind, 'it', { status }) })
      .state;
  // biome-ignore format: a table
  test.each([
    ['Backup', { phase: 'InProgress' }], ['Backup', { phase: 'in_progress' }], ['Backup', { state: 'In Progress' }],
    ['Backup', { phase: 'Running' }], ['Backup', { phase: 'New' }], ['Backup', { phase: 'PartiallyFailed' }],
    ['Backup', { phase: 'WaitingForPluginOperations' }], ['Backup', { conditions: [is('Complete', 'False')] }],
    ['PipelineRun', { conditions: [is('Succeeded', 'Unknown')] }], ['Server', { phase: 'Pending' }],
    ['Server', { state: 'initializing' }], ['Server', { status: 'Creating' }], ['Server', { ready: false }],
    ['Server', { replicas: 3, readyReplicas: 0 }], ['Server', { conditions: [is('ClusterReady', 'False')] }],
    ['Server', { conditions: [is('Synced', 'Unknown')] }], ['Server', { health: 'red' }], ['Server', { health: { status: 'Degraded' } }],
    ['Server', { conditions: [is('Progressing')] }], ['Server', { phase: 'Updating', conditions: [is('Ready')] }],
  ])('holds its gate: %s %j', (kind, status) => expect(stateOf(kind, status)).toBe('waiting'));
  // biome-ignore format: a table
  test.each([
    ['Backup', { phase: 'Completed' }], ['Server', { phase: 'Running' }], ['ScheduledBackup', { phase: 'Active' }],
    ['Server', { conditions: [is('Available'), is('Progressing')] }], ['Backup', { conditions: [is('Running'), is('Complete')] }],
    ['Server', { ready: true }], ['Server', { conditions: [is('Progressing', 'False')] }],
  ])('and one that is done does not: %s %j', (kind, status) => expect(stateOf(kind, status)).toBe('open'));
});

describe('ran', () => {
  const self = object('Job', 'copy', { spec: {}, status: {} });
  const pods = (phase: string) => [pod('copy-a', { phase }, ownedBy('Job', 'copy'))];
  test.each([
    ['has succeeded', { self, pods: pods('Succeeded') }, 0, 'open'],
    ['has been deleted', { pods: [] }, 0, 'failed'],
    ['waits for a node', { self, pods: pods('Pending') }, 60, 'waiting'],
    ['copies for hours', { self, pods: pods('Running') }, 20_000, 'waiting'],
  ])('a Job that %s', (_name, observed, elapsed, state) => {
    expect(verdict('ran', observed, elapsed).state).toBe(state);
  });

  const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }];
  const homeless = [pod('copy-a', { phase: 'Pending', conditions }, ownedBy('Job', 'copy'))];
  test.each([
    ['runs', pods('Running'), true, undefined],
    ['is starting', pods('Pending'), true, 600],
    ['has no node, while the database runs', homeless, false, 600],
    ['has no node, while the database is down', homeless, true, 20],
    ['is never made, while the database is down', [], true, 20],
  ])('the hours for a large volume count only while its pod runs: it %s', (_name, pods, whileDown, failsAt) => {
    const overTime = lasting({ graceSeconds: 20_000, whileDown, queries: {}, check: { type: 'ran' } } as any, 20_600);
    const stateAt = (seconds: number) => overTime(verdict('ran', { self, pods }, seconds), undefined, seconds).state;
    expect([0, 19, 20, 599, 600, 20_000].find((seconds) => stateAt(seconds) === 'failed')).toBe(failsAt);
  });
});
