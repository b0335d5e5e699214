import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeObject } from './api.js';
import type { Transport } from './transport.js';

export type ChangeType = 'ADDED' | 'MODIFIED' | 'DELETED';
export type OnChange = (type: ChangeType, object: KubeObject) => void;

export interface Watch {
  /** The objects that exist, by uid. */
  objects: Map<string, KubeObject>;
  stop(): void;
}

/** Reports what exists as ADDED, resolves, and then reports changes until stopped, across server restarts. */
export async function watchPath(transport: Transport, path: string, onChange: OnChange): Promise<Watch> {
  const objects = new Map<string, KubeObject>();
  const stopper = new AbortController();
  const { signal } = stopper;
  let version: string | undefined;

  function report(type: ChangeType, object: KubeObject): void {
    if (type === 'DELETED') objects.delete(object.metadata.uid);
    else objects.set(object.metadata.uid, object);
    // Outside the retry loop, which would hide the listener's own errors.
    queueMicrotask(() => onChange(type, object));
  }

  async function list(): Promise<void> {
    const { items, metadata } = await transport.json('GET', path);
    const listed = new Set(items.map((item: KubeObject) => item.metadata.uid));
    for (const [uid, object] of objects) if (!listed.has(uid)) report('DELETED', object);
    for (const item of items) {
      const known = objects.get(item.metadata.uid);
      if (known?.metadata.resourceVersion !== item.metadata.resourceVersion) report(known ? 'MODIFIED' : 'ADDED', item);
    }
    version = metadata.resourceVersion;
  }

  async function stream(): Promise<void> {
    if (!version) await list();
    const response = await transport.open('GET', `${path}?watch=true&resourceVersion=${version}`, { signal });
    if (response.statusCode === 410) version = undefined;
    if (response.statusCode !== 200) return void response.resume();
    let rest = '';
    for await (const chunk of response.setEncoding('utf8')) {
      const lines = (rest + chunk).split('\n');
      rest = lines.pop() ?? '';
      for (const { type, object } of lines.map((line) => JSON.parse(line))) {
        version = type === 'ERROR' ? undefined : object.metadata.resourceVersion;
        if (version) report(type, object);
      }
    }
  }

  await list();
  void (async () => {
    while (!signal.aborted) {
      await stream().catch(() => {});
      await sleep(100, undefined, { ref: false });
    }
  })();
  return { objects, stop: () => stopper.abort() };
}
