// The driver is the lab's stand-in, whose volumes are folders. The cluster has no VolumeSnapshots at all.
import { test } from 'vitest';
import { buildCli } from '../lab/build-cli.js';
import { createScenario } from '../lab/create-scenario.js';
import { IS_FULL_RUN } from '../lab/sample.js';
import { startLab } from '../lab/start.js';
import { NODE_ADDRESS } from './daemons.js';
import { copierImage } from './images.js';
import { goBackOnMysql, mysqlImages } from './mysql.js';
import { provisionFolders, startRealNode } from './real-node.js';

test.runIf(IS_FULL_RUN)('MySQL goes back to a restore point that is made of copies', async ({ onTestFinished }) => {
  const lab = await startLab({ simulate: false, nodeAddress: NODE_ADDRESS, services: true });
  onTestFinished(lab.stop);
  [lab.descriptor.cli] = await Promise.all([
    buildCli(lab.dir),
    startRealNode(lab, [...(await mysqlImages()), copierImage()]),
  ]);
  await provisionFolders(lab);
  await goBackOnMysql(await createScenario(lab), 'standard', 'copies');
});
