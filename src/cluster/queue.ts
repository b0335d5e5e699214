import { onAbort } from './abort.js';

interface Waiter {
  /** Unset once the waiter has given up. */
  admit?: () => void;
  reject: (error: unknown) => void;
  next?: Waiter;
}

/** Bounds the requests in flight, first come first served. The bound shrinks under throttling, and grows back. */
export class RequestQueue {
  private limit: number;
  private active = 0;
  private first?: Waiter;
  private last?: Waiter;

  constructor(private readonly concurrency: number) {
    this.limit = concurrency;
  }

  /** Takes a place, which `leave` gives back. */
  enter(signal?: AbortSignal): Promise<void> | undefined {
    signal?.throwIfAborted();
    if (!this.first && this.hasRoom()) {
      this.active++;
      return undefined;
    }
    return new Promise((resolve, reject) => {
      const waiter: Waiter = {
        admit: () => {
          forget();
          this.active++;
          resolve();
        },
        reject: (error) => {
          forget();
          waiter.admit = undefined;
          reject(error);
        },
      };
      const forget = onAbort(signal, waiter.reject);
      if (this.last) this.last.next = waiter;
      else this.first = waiter;
      this.last = waiter;
    });
  }

  leave(): void {
    this.active--;
    while (this.first && this.hasRoom()) this.shift()?.admit?.();
  }

  slowDown(): void {
    this.limit = Math.max(Math.ceil(this.concurrency / 8), this.limit * 0.75);
  }

  speedUp(): void {
    this.limit = Math.min(this.concurrency, this.limit + 1 / this.limit);
  }

  rejectWaiting(error: unknown): void {
    while (this.first) this.shift()?.reject(error);
  }

  private hasRoom(): boolean {
    return this.active + 1 <= this.limit;
  }

  private shift(): Waiter | undefined {
    const waiter = this.first;
    this.first = waiter?.next;
    if (!this.first) this.last = undefined;
    return waiter;
  }
}
