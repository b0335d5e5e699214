/** Bounds how many writes are under way, first come, first served. Waits take no slot. */
export class Slots {
  private readonly queue: (() => void)[] = [];
  private next = 0;

  constructor(private free: number) {}

  async use<T>(work: () => Promise<T>): Promise<T> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((resolve) => this.queue.push(resolve));
    try {
      return await work();
    } finally {
      if (this.next < this.queue.length) this.queue[this.next++]?.();
      else this.free++;
    }
  }
}
