import type { Api, KubeObject } from '../api.js';
import { hasStatus } from '../transport.js';

/** A `lab/NAME` annotation, by which a test tells the simulation what to do. */
export function knob(object: KubeObject, name: string): string | undefined {
  return object.metadata.annotations?.[`lab/${name}`];
}

export function numberKnob(object: KubeObject, name: string, fallback: number): number {
  return Number(knob(object, name) ?? fallback);
}

export function now(): string {
  return new Date().toISOString().replace(/\.\d+/, '');
}

/** Events are best effort, as a real component's are. */
export function warn(
  api: Api,
  component: string,
  kind: string,
  object: KubeObject,
  reason: string,
  message: string,
): void {
  const { name, namespace, uid } = object.metadata;
  api
    .create({
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { generateName: `${name}.e`, namespace },
      involvedObject: { apiVersion: 'v1', kind, name, namespace, uid },
      source: { component },
      type: 'Warning',
      reason,
      message,
      count: 1,
      firstTimestamp: now(),
      lastTimestamp: now(),
    })
    .catch(() => {});
}

/** Repeats a request through an outage of the API server. Resolves to undefined if its object has gone. */
export async function persist<T>(request: () => Promise<T>): Promise<T | undefined> {
  for (;;) {
    try {
      return await request();
    } catch (error) {
      // The simulation writes with a uid and no resourceVersion, so a conflict means a successor or a repeat.
      if (hasStatus(error, 404, 409) || /metadata\.uid/.test(String(error))) return undefined;
      if (hasStatus(error, 400, 422)) throw error;
      await new Promise((resolve) => setTimeout(resolve, 200));
    }
  }
}
