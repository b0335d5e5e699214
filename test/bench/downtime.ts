// What a tool adds to the stop of a database. The pods are simulated, and their own time is left out.
import { database, upgradeJob } from '../helpers/databases.js';
import { startProcess } from '../lab/process.js';
import { costOf, median, onNewLab, RUNS } from './measure.js';
import type { Row } from './rows.js';

/** The same runbook by hand. `$1` is the Job's name. */
const PEER = `k() { "$0" -n "$NAMESPACE" "$@"; }
  k scale statefulset/db --replicas=0
  k wait --for=delete pod/db-0
  k create -f peer/job.yaml
  k wait --for=condition=complete "job/$1"
  k apply --server-side --force-conflicts -f peer/db.yaml
  k rollout status statefulset/db`;

/** From the old pod being gone until the new one is asked for, less the time from the Job's pod being made to the Job's end. */
function addedBy(tool: 'gateplan' | 'kubectl'): Promise<number> {
  return onNewLab(async (s) => {
    const seen = { gone: 0, jobStarted: 0, jobEnded: 0, asked: 0 };
    await s.api.watch('Pod', undefined, (type, { metadata: { name } }) => {
      if (type !== 'MODIFIED' && name === 'db-0') seen[type === 'ADDED' ? 'asked' : 'gone'] = performance.now();
      else if (type === 'ADDED' && name.startsWith('upgrade'))
        Object.assign(seen, { jobStarted: performance.now(), jobEnded: 0 });
    });
    await s.api.watch('Job', undefined, (_, { status }) => {
      if (status.completionTime) seen.jobEnded ||= performance.now();
    });
    const apply = () => costOf(s, () => s.start(['apply', ...s.target, '--yes']));
    const set = (version: number) => database({ replicas: 1, version, lab: { 'stop-ms': 1000 } });
    await s.commit({ 'deploy/db.yaml': set(10) });
    await apply();

    const added: number[] = [];
    for (let version = 11; version <= 10 + RUNS; version++) {
      const job = upgradeJob({ lab: { 'run-ms': 1000 } }, { metadata: { name: `upgrade-${version}` } });
      const folder = tool === 'gateplan' ? 'deploy' : 'peer';
      await s.commit({ [`${folder}/db.yaml`]: set(version), [`${folder}/job.yaml`]: job });
      const env = { PATH: process.env.PATH, HOME: s.home, KUBECONFIG: s.kubeconfig, NAMESPACE: s.namespace };
      const script = () =>
        startProcess('sh', ['-ec', PEER, s.lab.descriptor.programs.kubectl, job.metadata.name], {
          cwd: s.dir,
          env,
          input: '',
        });
      await (tool === 'gateplan' ? apply() : costOf(s, script));
      added.push(seen.asked - seen.gone - (seen.jobEnded - seen.jobStarted));
    }
    return median(added);
  });
}

export async function raceDowntime(): Promise<Row[]> {
  const [ours, peer] = [await addedBy('gateplan'), await addedBy('kubectl')];
  return [
    {
      name: 'Added to the stop of a database',
      gateplan: `${ours.toFixed(0)} ms`,
      peer: `${peer.toFixed(0)} ms`,
      result: `${(ours / peer).toFixed(1)}x the time`,
      goal: 'under 1 s, and under the peer',
      isMet: ours < Math.min(1000, peer),
    },
  ];
}
