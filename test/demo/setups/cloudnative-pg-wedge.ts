import { CLUSTER, startCloudNativePg } from '../../lab/operators/cloudnative-pg.js';
import type { Setup } from '../examples.js';

export default {
  start: (s) => startCloudNativePg(s, { namespace: 'ledger', wedge: true }),
  between: (s) => s.eventually(async () => (await s.api.get(CLUSTER, 'ledger', 'ledger'))?.status.instances === 1),
} satisfies Setup;
