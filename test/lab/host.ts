// The process that owns a lab: it runs the control planes and the simulation, so that neither waits on a busy test.

import { createServer } from 'node:http';
import { ControlPlane } from './control-plane.js';
import { type LabDescriptor, type LabSettings, POOLED_USERS } from './descriptor.js';
import { listen } from './ports.js';
import { Databases } from './simulation/databases.js';
import { simulateNodes } from './simulation/node.js';
import { simulateSnapshots } from './simulation/snapshots.js';
import { simulateStorage } from './simulation/storage.js';
import { VolumeHistory } from './simulation/volume-history.js';

const settings: LabSettings = JSON.parse(process.env.LAB_SETTINGS ?? '');
const contexts = ['main', ...Array.from({ length: settings.members }, (_, index) => `member${index + 1}`)];
const planes = new Map(contexts.map((context) => [context, new ControlPlane(context, settings)]));
const snapshotters = new Map<string, Promise<void>>();
const history = new VolumeHistory();
const databases = new Databases();
let usersDrawn = 0;

async function obey(path: string): Promise<string> {
  const [, secret, context = '', command, ...operands] = path.split('/');
  const plane = planes.get(context);
  if (secret !== settings.secret || !plane) throw new Error(`This lab has no context ${context}`);
  if (command === 'draw-user') {
    if (usersDrawn === POOLED_USERS) throw new Error(`All ${POOLED_USERS} users of this lab are taken`);
    return `tool-${usersDrawn++}`;
  }
  if (command === 'volume-history') return JSON.stringify(history.in(operands));
  if (command === 'visit-databases') return JSON.stringify(databases.visit(operands[0]));
  if (command === 'restart-api-server') await plane.restartApiServer();
  else if (command === 'enable-snapshots') {
    if (!snapshotters.has(context)) snapshotters.set(context, simulateSnapshots(plane.api, { databases }));
    await snapshotters.get(context);
  } else throw new Error(`No such command: ${command}`);
  return 'done';
}

async function start(): Promise<LabDescriptor> {
  const endpoints = await Promise.all(
    [...planes.values()].map(async (plane) => {
      await plane.start();
      if (settings.simulate) {
        const pods = await simulateNodes(plane.api, plane.endpoint, history, databases);
        await simulateStorage(plane.api, { pods: () => [...pods.values()], databases });
      }
      await plane.controllersStarted();
      return plane.endpoint;
    }),
  );
  const control = createServer((request, response) => {
    response.setHeader('connection', 'close');
    obey(request.url ?? '').then(
      (answer) => response.end(answer),
      (error: Error) => response.writeHead(500).end(error.message),
    );
  });
  return { ...settings, endpoints, controlUrl: `http://127.0.0.1:${await listen(control)}/${settings.secret}` };
}

process.on('disconnect', async () => {
  await Promise.all([...planes.values()].map((plane) => plane.stop()));
  process.exit();
});
process.send?.(await start().catch((error: Error) => ({ error: error.message })));
