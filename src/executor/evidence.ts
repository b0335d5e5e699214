import type { Cluster } from '../cluster/cluster.js';
import type { Suspect } from '../gates/verdict.js';
import { Kinds } from '../kube/kinds.js';
import type { KubeObject } from '../kube/object.js';
import { configurationOf } from '../kube/pods.js';
import type { Evidence } from '../plan/events.js';
import { secretValuesOf } from '../plan/secrets.js';
import type { Redactor } from '../report/redaction.js';
import { excerptOf } from './log-excerpt.js';

const MOST = { suspects: 3, events: 5, logLines: 200 };
const PATIENCE_MS = 5000;

interface KubeEvent extends KubeObject {
  type?: string;
  reason?: string;
  message?: string;
  lastTimestamp?: string;
  eventTime?: string;
}

/** Events and log tails for a closed gate. Evidence only explains, so whatever cannot be read is left out. */
export function gatherEvidence(
  suspects: Suspect[],
  clusterOf: (suspect: Suspect) => Cluster,
  redactor: Redactor,
): Promise<Evidence[]> {
  const gather = async (suspect: Suspect): Promise<Evidence> => {
    const cluster = clusterOf(suspect);
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const [events, lines] = await Promise.all([
      eventsOf(cluster, suspect, signal).catch(() => []),
      logOf(cluster, suspect, redactor, signal).catch(() => []),
    ]);
    const log =
      suspect.container && lines.length > 0
        ? { container: suspect.container, lines: lines.map(redactor.line) }
        : undefined;
    return { object: suspect.object, events: events.map(redactor.line), log };
  };
  return Promise.all(suspects.slice(0, MOST.suspects).map(gather)).then((all) =>
    all.filter(({ events, log }) => events.length > 0 || log),
  );
}

async function eventsOf(cluster: Cluster, { object, uid }: Suspect, signal: AbortSignal): Promise<string[]> {
  // An earlier pod of the same name has left its events too.
  const fieldSelector = `involvedObject.kind=${object.kind},involvedObject.name=${object.name}${uid ? `,involvedObject.uid=${uid}` : ''}`;
  const events: KubeEvent[] = await cluster.list(
    { ...Kinds.Event, namespace: object.namespace ?? 'default', fieldSelector },
    { signal },
  );
  const timeOf = (event: KubeEvent): string => event.lastTimestamp ?? event.eventTime ?? '';
  const warnings = events.filter((event) => event.type === 'Warning');
  const telling = (warnings.length > 0 ? warnings : events).sort((left, right) =>
    timeOf(left).localeCompare(timeOf(right)),
  );
  return [...new Set(telling.map(({ reason, message }) => `${reason}: ${message}`))].slice(-MOST.events);
}

async function logOf(
  cluster: Cluster,
  { object, container, previous }: Suspect,
  redactor: Redactor,
  signal: AbortSignal,
): Promise<string[]> {
  const pod = container && (await cluster.get(object, { signal }));
  if (!container || !pod) return [];
  // A pod may print any Secret that it reads, also one that this target does not manage.
  const refs = configurationOf(pod).filter(({ kind }) => kind === Kinds.Secret.kind);
  const secrets = await Promise.all(refs.map((ref) => cluster.get(ref, { signal }).catch(() => undefined)));
  redactor.learn(() => secrets.flatMap((secret) => (secret ? secretValuesOf(secret) : [])));
  const text = await cluster.logs(object, { container, previous, tailLines: MOST.logLines });
  return text.trim() ? excerptOf(redactor.text(text)) : [];
}
