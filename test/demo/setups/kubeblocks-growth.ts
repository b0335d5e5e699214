import { startKubeBlocks } from '../../lab/operators/kubeblocks.js';
import type { Setup } from '../examples.js';

const members = { east: 'member1', west: 'member2', north: 'member3' };

export default {
  lab: { members: 3 },
  start: (s) => startKubeBlocks(s, { namespace: 'stock', members, leavesClaimsBehind: true }),
} satisfies Setup;
