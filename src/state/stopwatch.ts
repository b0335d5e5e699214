/**
 * Starts timing, and returns how to read the milliseconds since. The monotonic clock stands still while a machine
 * sleeps and the wall clock can be set back, so it believes whichever has run further.
 */
export function startStopwatch(): () => number {
  const [monotonic, wall] = [performance.now(), Date.now()];
  return () => Math.max(performance.now() - monotonic, Date.now() - wall);
}
