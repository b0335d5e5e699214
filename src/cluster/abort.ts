type Callback = (reason: unknown) => void;

const callbacksBySignal = new WeakMap<AbortSignal, Set<Callback>>();

/**
 * Calls back when a signal aborts, and returns how to stop listening. Thousands of requests share one signal, and
 * `addEventListener` takes time in proportion to the listeners that it already has.
 */
export function onAbort(signal: AbortSignal | undefined, callback: Callback): () => void {
  if (!signal) return () => {};
  const callbacks = callbacksBySignal.get(signal) ?? listenTo(signal);
  callbacks.add(callback);
  return () => callbacks.delete(callback);
}

function listenTo(signal: AbortSignal): Set<Callback> {
  const callbacks = new Set<Callback>();
  callbacksBySignal.set(signal, callbacks);
  signal.addEventListener('abort', () => {
    for (const callback of callbacks) callback(signal.reason);
  });
  return callbacks;
}

/** Waits, and rejects as soon as any of the signals aborts. */
export async function pause(ms: number, ...signals: (AbortSignal | undefined)[]): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const elapsed = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  await unlessAborted(elapsed, ...signals).finally(() => clearTimeout(timer));
}

/** Stops waiting for work that others may share, without stopping the work. */
export function unlessAborted<T>(work: Promise<T>, ...signals: (AbortSignal | undefined)[]): Promise<T> {
  let listeners: (() => void)[] = [];
  return new Promise<T>((resolve, reject) => {
    work.then(resolve, reject);
    for (const signal of signals) signal?.throwIfAborted();
    listeners = signals.map((signal) => onAbort(signal, reject));
  }).finally(() => {
    for (const forget of listeners) forget();
  });
}
