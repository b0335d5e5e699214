import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { eventually } from './eventually.js';

export interface AuditEvent {
  context: string;
  user: string;
  verb: string;
  uri: string;
  group?: string;
  resource?: string;
  subresource?: string;
  namespace?: string;
  name?: string;
  dryRun: boolean;
  /** Undefined for a watch that has not started. */
  code?: number;
  /** When the request arrived, to the microsecond. */
  time: string;
  /** The options that a delete carried in its body. */
  deleteOptions?: Record<string, any>;
}

export const AUDITED_GROUP = 'lab:audited';

export const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  rules: [
    // A delete says in its body whether it is a dry run.
    { level: 'Request', verbs: ['delete', 'deletecollection'], userGroups: [AUDITED_GROUP, 'system:serviceaccounts'] },
    { level: 'Metadata', userGroups: [AUDITED_GROUP, 'system:serviceaccounts'] },
  ],
};

const WRITE_VERBS = ['create', 'update', 'patch', 'delete', 'deletecollection'];

/** An attempt to change the cluster, whether or not it succeeded. */
export function isWrite({ verb, dryRun, resource }: AuditEvent): boolean {
  return WRITE_VERBS.includes(verb) && !dryRun && !resource?.startsWith('selfsubject');
}

/**
 * One event for each request so far, in order of arrival. The server logs an arrival before it acts, but the outcome
 * only after it has answered, so this waits for the outcome of every write that has arrived.
 */
export async function readAudit(context: string, file: string, start: number, users?: string[]): Promise<AuditEvent[]> {
  let events: AuditEvent[] = [];
  const settled = async (): Promise<boolean> => {
    events = await parseLog(context, file, start, users);
    return events.every(({ verb, code }) => code !== undefined || !WRITE_VERBS.includes(verb));
  };
  // A server that was killed in mid-request never logs the outcome; that write is reported without a code.
  if (!(await settled())) await eventually(settled, { timeoutMs: 10_000 }).catch(() => {});
  return events;
}

async function parseLog(context: string, file: string, start: number, users?: string[]): Promise<AuditEvent[]> {
  const marks = users?.map((user) => `"user":{"username":"${user}"`);
  const byRequest = new Map<string, AuditEvent>();
  for await (const line of createInterface({ input: createReadStream(file, { start }) })) {
    if (marks && !marks.some((mark) => line.includes(mark))) continue;
    const entry = parseWhole(line);
    if (entry) byRequest.set(entry.auditID, toEvent(context, entry));
  }
  return [...byRequest.values()];
}

/** The first and the last line may be cut. */
function parseWhole(line: string): any {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

function toEvent(context: string, entry: any): AuditEvent {
  const { apiGroup, resource, subresource, namespace, name } = entry.objectRef ?? {};
  const deleteOptions = entry.requestObject;
  return {
    context,
    user: entry.user.username,
    verb: entry.verb,
    uri: entry.requestURI,
    group: apiGroup,
    resource,
    subresource,
    namespace,
    name,
    // The server ignores the query of a delete that has a body.
    dryRun: deleteOptions ? deleteOptions.dryRun?.length > 0 : /[?&]dryRun=All/.test(entry.requestURI),
    code: entry.responseStatus?.code,
    time: entry.requestReceivedTimestamp,
    deleteOptions,
  };
}
