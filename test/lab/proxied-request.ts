/** A request that reached the fault proxy. */
export interface ProxiedRequest {
  context: string;
  method: string;
  url: string;
  body: string;
  /** Plural, as in the URL. Undefined for discovery. */
  resource?: string;
  subresource?: string;
  namespace?: string;
  name?: string;
  watch: boolean;
  dryRun: boolean;
  /** It tries to change the cluster: no dry run, no self-subject review. */
  write: boolean;
  /** Its place among the counted writes, from 1. */
  writeNumber?: number;
  /** The status of the answer, from the server or from a rule, even if it was then lost. */
  status?: number;
  /** Whether the API server answered it. */
  forwarded: boolean;
}

export function describeRequest(context: string, method: string, url: string, body: string): ProxiedRequest {
  const { pathname, searchParams } = new URL(url, 'https://proxy');
  const path = pathname
    .split('/')
    .slice(pathname.startsWith('/apis/') ? 4 : 3)
    .map(decodeURIComponent);
  const namespaced = path[0] === 'namespaces' && path.length > 2 && !['status', 'finalize'].includes(path[2] ?? '');
  const [resource, name, subresource] = namespaced ? path.slice(2) : path;
  const sent = parseBody(body);
  // The server ignores the query of a delete that has a body.
  const dryRun = method === 'DELETE' && body ? sent?.dryRun?.length > 0 : searchParams.has('dryRun');
  return {
    context,
    method,
    url,
    body,
    resource,
    subresource,
    namespace: namespaced ? path[1] : undefined,
    name: name ?? sent?.metadata?.name,
    watch: ['true', '1'].includes(searchParams.get('watch') ?? ''),
    dryRun,
    write: ['POST', 'PUT', 'PATCH', 'DELETE'].includes(method) && !dryRun && !resource?.startsWith('selfsubject'),
    forwarded: false,
  };
}

/** Recognises, in a stream of writes, those that keep a Lease with the holder it already had. */
export function renewalDetector(): (write: ProxiedRequest) => boolean {
  const lastWrites = new Map<string, { holder: unknown; write: ProxiedRequest }>();
  return (write) => {
    if (write.resource !== 'leases') return false;
    const key = [write.context, write.namespace, write.name].join('/');
    const last = lastWrites.get(key);
    const spec = parseBody(write.body)?.spec;
    const holder = spec?.holderIdentity;
    const isHeld = last?.holder && (last.write.status ?? 0) < 300;
    if (isHeld && spec?.renewTime && (holder === undefined || holder === last.holder)) return true;
    lastWrites.set(key, { holder, write });
    return false;
  };
}

function parseBody(body: string): any {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}
