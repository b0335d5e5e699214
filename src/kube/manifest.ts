import type { KubeObject } from './object.js';
import type { Origin } from './problem.js';

/** An object as git describes it. */
export interface Manifest {
  object: KubeObject;
  origin: Origin;
}
