// What a commit may change. Most edits go back and forth, so that each can follow any other.
import type { Application } from './application.js';

type Edit = (app: Application) => Partial<Application>;

const other = <T>(now: T, one: T, another: T): T => (now === one ? another : one);
const flipped = (policy: string) => other(policy, 'Retain', 'Delete');

export const EDITS = {
  'rename the database': ({ name }) => ({ name: other(name, 'db', 'postgres') }),
  'move the database to another namespace': ({ isElsewhere }) => ({ isElsewhere: !isElsewhere }),
  'change the kind of the database': ({ kind }) => ({ kind: other(kind, 'StatefulSet', 'Deployment') }),
  'remove the database, or put it back': ({ kind }) => ({ kind: other(kind, 'none', 'StatefulSet') }),
  'scale up': ({ replicas }) => ({ replicas: Math.min(replicas + 1, 3) }),
  'scale down': ({ replicas }) => ({ replicas: Math.max(replicas - 1, 0) }),
  'scale down with a Job': ({ replicas }) => ({ replicas: Math.max(replicas - 1, 1), decommissions: true }),
  'remove the Job of a scale-down': () => ({ decommissions: false }),
  'roll to a minor version': ({ minor }) => ({ minor: minor + 1, isRolled: true }),
  'scale to 0, or back': ({ replicas }) => ({ replicas: other(replicas, 0, 2) }),
  'shift the ordinals': ({ firstOrdinal }) => ({ firstOrdinal: other(firstOrdinal, 0, 1) }),
  'take a minor version': ({ minor }) => ({ minor: minor + 1 }),
  'take a major version with no Job': ({ major }) => ({ major: major + 1 }),
  'upgrade with a Job': ({ major }) => ({ major: major + 1, upgradeJob: { to: major + 1, exitCode: 0 } }),
  'upgrade with a Job that fails': ({ major }) => ({ major: major + 1, upgradeJob: { to: major + 1, exitCode: 1 } }),
  'remove the Job': () => ({ upgradeJob: undefined }),
  'rename the claim template': ({ template }) => ({ template: other(template, 'data', 'pgdata') }),
  'add or remove a claim template': ({ hasSecondTemplate }) => ({ hasSecondTemplate: !hasSecondTemplate }),
  'grow the claim template': ({ gibibytes }) => ({ gibibytes: gibibytes + 1 }),
  'change the class of the template': ({ storageClass }) => ({
    storageClass: other(storageClass, 'immediate', 'standard'),
  }),
  'change the access mode of the template': ({ accessMode }) => ({
    accessMode: other(accessMode, 'ReadWriteOnce', 'ReadWriteOncePod'),
  }),
  'change the mount path': ({ mountPath }) => ({ mountPath: other(mountPath, '/data', '/srv') }),
  'move the mount and the data folder together': ({ mountPath, dataFolder }) => {
    const path = other(mountPath, '/data', '/srv');
    return { mountPath: path, dataFolder: dataFolder.replace(mountPath, path) };
  },
  'add or remove a subPath': ({ subPath }) => ({ subPath: other(subPath, undefined, 'inner') }),
  'change the data folder': ({ dataFolder }) => ({
    dataFolder: dataFolder.endsWith('2') ? dataFolder.slice(0, -1) : `${dataFolder}2`,
  }),
  'flip whenDeleted': ({ whenDeleted }) => ({ whenDeleted: flipped(whenDeleted) }),
  'flip whenScaled': ({ whenScaled }) => ({ whenScaled: flipped(whenScaled) }),
  'change podManagementPolicy': ({ podManagementPolicy }) => ({
    podManagementPolicy: other(podManagementPolicy, 'Parallel', 'OrderedReady'),
  }),
  'update on delete, or by rollout': ({ updateStrategy }) => ({
    updateStrategy: { type: other(updateStrategy.type, 'OnDelete', 'RollingUpdate') },
  }),
  'set or lift a partition': ({ updateStrategy }) => ({
    updateStrategy: {
      type: 'RollingUpdate',
      rollingUpdate: { partition: other(updateStrategy.rollingUpdate?.partition, 1, 0) },
    },
  }),
  'add or remove an autoscaler': ({ autoscaler }) => ({
    autoscaler: autoscaler ? undefined : { minReplicas: 2, maxReplicas: 3 },
  }),
  'let an autoscaler go down to 1': () => ({ autoscaler: { minReplicas: 1, maxReplicas: 3 } }),

  'label the claim template': ({ chart }) => ({ chart: other(chart, 'db-1', 'db-2') }),
  'change serviceName': ({ serviceName }) => ({ serviceName: other(serviceName, 'db', 'peers') }),
  'change the selector': ({ tier }) => ({ tier: other(tier, 'data', 'storage') }),
  'change the selector of a Deployment with no volume': ({ frontTier }) => ({
    frontTier: other(frontTier, 'web', 'edge'),
  }),
  'rename the database, with its data': ({ name, isElsewhere }) => ({
    name: other(name, 'db', 'postgres'),
    movedFrom: { name, isElsewhere },
  }),
  'move the database to another namespace, with its data': ({ name, isElsewhere }) => ({
    isElsewhere: !isElsewhere,
    movedFrom: { name, isElsewhere },
  }),
  'rename the claim template, with its data': ({ template }) => ({
    template: other(template, 'data', 'pgdata'),
    formerTemplate: template,
  }),
  'copy to another class': ({ storageClass }) => ({
    storageClass: other(storageClass, 'immediate', 'standard'),
    movesData: 'copy',
  }),
  'copy to another access mode': ({ accessMode }) => ({
    accessMode: other(accessMode, 'ReadWriteOnce', 'ReadWriteOncePod'),
    movesData: 'copy',
  }),
  'copy to a class that rounds up, or names its folders': ({ storageClass }) => ({
    storageClass: other(storageClass, 'rounding', 'folders'),
    movesData: 'copy',
  }),
  'rebuild on another class': ({ storageClass }) => ({
    storageClass: other(storageClass, 'standard', 'rounding'),
    movesData: 'rebuild',
  }),
  'copy to the smallest size': () => ({ gibibytes: 1, movesData: 'copy' }),
  'remove the annotations of moves': () => ({
    movedFrom: undefined,
    formerTemplate: undefined,
    movesData: undefined,
    restoreFrom: undefined,
  }),
  'take snapshots, or stop that': ({ takesSnapshots }) => ({ takesSnapshots: !takesSnapshots }),
  'upgrade with a Job, after a snapshot': ({ major }) => ({
    major: major + 1,
    upgradeJob: { to: major + 1, exitCode: 0 },
    takesSnapshots: true,
    restoreFrom: undefined,
  }),
  'restore from before the Job': ({ upgradeJob: job }) =>
    job ? { major: job.to - 1, upgradeJob: undefined, restoreFrom: `before-upgrade-to-${job.to}` } : {},

  'change the password': ({ password }) => ({ password: `${password}+` }),
  'rename the key of the password': ({ passwordKey }) => ({ passwordKey: other(passwordKey, 'password', 'pass') }),
  'rename the key of the password, where it is read too': ({ passwordKey }) => {
    const key = other(passwordKey, 'password', 'pass');
    return { passwordKey: key, readsKey: key };
  },
  'rename the Secret': ({ login }) => ({ login: other(login, 'login', 'credentials') }),
  'rename the Secret, where it is read too': ({ login }) => {
    const name = other(login, 'login', 'credentials');
    return { login: name, readsLogin: name };
  },
  'remove the generated Secret, or put it back': ({ hasToken }) => ({ hasToken: !hasToken }),
  'rename the ConfigMap': ({ settings }) => ({ settings: other(settings, 'settings', 'options') }),
  'give the ConfigMap a new hash': ({ settings }) => {
    const name = other(settings, 'settings-5f8b2c9d7g', 'settings-k2m4t6h8bc');
    return { settings: name, readsSettings: name };
  },
  'remove the service account': () => ({ hasAccount: false }),

  'rename the server': ({ server }) => ({ server: other(server, 'ledger', 'journal') }),
  'remove the server, or put it back': ({ server }) => ({ server: other(server, undefined, 'ledger') }),
  'give the server a minor version': ({ serverMinor }) => ({ serverMinor: serverMinor + 1 }),
  'give the server a major version': ({ serverMajor }) => ({ serverMajor: serverMajor + 1 }),
  'run one server, or two': ({ serverReplicas }) => ({ serverReplicas: other(serverReplicas, 1, 2) }),
  'roll the server, or recreate it': ({ serverStrategy }) => ({
    serverStrategy: other(serverStrategy, 'Recreate', 'RollingUpdate'),
  }),
  'put the server on another claim': ({ serverMounts, books }) => ({
    serverMounts: other(serverMounts, books, 'archive'),
  }),
  'add or remove a reader of its claim': ({ reader }) => ({ reader: reader ? undefined : { readOnly: true } }),
  'add a writer to its claim': () => ({ reader: { readOnly: false } }),
  'remove its claim, or put it back': ({ hasBooks }) => ({ hasBooks: !hasBooks }),
  'grow its claim': ({ booksGibibytes }) => ({ booksGibibytes: booksGibibytes + 1 }),
  'change the class of its claim': ({ booksClass }) => ({ booksClass: other(booksClass, 'immediate', 'fixed') }),

  'copy its claim to another class': ({ booksClass }) => ({
    booksClass: other(booksClass, 'immediate', 'fixed'),
    copiesBooks: true,
  }),
  'rename its claim, with its data': ({ books, serverMounts }) => {
    const name = other(books, 'books', 'accounts');
    return { books: name, formerBooks: books, serverMounts: serverMounts === books ? name : serverMounts };
  },

  'remove the claim of the archive': () => ({ hasArchiveClaim: false }),
  'remove the claim and the volume of the archive': () => ({ hasArchiveClaim: false, hasArchiveVolume: false }),
  'flip the reclaim policy': ({ reclaimPolicy }) => ({ reclaimPolicy: flipped(reclaimPolicy) }),

  'remove the owner, or put it back': ({ hasOwner }) => ({ hasOwner: !hasOwner }),
  'name an owner that does not exist': () => ({ namesStaleOwner: true }),
  'add a CRD, or take a field from it': ({ crdFields }) => ({
    crdFields: crdFields?.length === 2 ? ['schedule'] : ['schedule', 'bucket'],
  }),
  'remove the CRD': () => ({ crdFields: undefined }),
} satisfies Record<string, Edit>;

export type EditName = keyof typeof EDITS;

/** The edits that each ask for one of the planner's operations on the database. Every pair is drawn in one commit. */
export const OPERATIONS = [
  'restore from before the Job',
  'scale up',
  'scale down with a Job',
  'grow the claim template',
  'copy to another class',
  'rebuild on another class',
  'rename the database, with its data',
  'move the database to another namespace, with its data',
  'rename the claim template, with its data',
  'add or remove a claim template',
  'change the selector',
  'take a minor version',
  'roll to a minor version',
  'upgrade with a Job, after a snapshot',
] satisfies EditName[];

export function pairsAmong(edits: EditName[]): string[] {
  const own = OPERATIONS.filter((one) => edits.includes(one));
  return own.flatMap((one, at) => own.slice(at + 1).map((other) => `pair: ${one} + ${other}`));
}

export function edited(app: Application, name: EditName): Application {
  return { ...app, ...(EDITS[name] as Edit)(app) };
}
