// A row of the benchmark's table.
import type { Cost } from './measure.js';

export interface Row {
  name: string;
  gateplan: string;
  peer?: string;
  result: string;
  goal: string;
  isMet: boolean;
}

const described = ({ seconds, requests, megabytes }: Cost): string =>
  `${seconds.toFixed(2)} s, ${requests} requests, ${megabytes.toFixed(0)} MB`;

export function race(name: string, [ours, peer]: Cost[], goal: number): Row {
  const ratio = peer.seconds / ours.seconds;
  return {
    name,
    gateplan: described(ours),
    peer: described(peer),
    result: `${ratio.toFixed(1)}x faster`,
    goal: `${goal}x`,
    isMet: ratio >= goal,
  };
}

/** `to` is ten times the size of `from`. */
export function grown(name: string, from: Cost, to: Cost): Row {
  const [time, memory] = [to.seconds / from.seconds, to.megabytes / from.megabytes];
  return {
    name,
    gateplan: described(to),
    peer: described(from),
    result: `${time.toFixed(1)}x the time, ${memory.toFixed(1)}x the memory`,
    goal: '12x',
    isMet: time <= 12 && memory <= 12,
  };
}
