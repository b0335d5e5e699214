import { startCloudNativePg } from '../../lab/operators/cloudnative-pg.js';
import type { Setup } from '../examples.js';

export default { start: (s) => startCloudNativePg(s, { namespace: 'payments', race: true }) } satisfies Setup;
