import { ask, bootstrap, outcomeOf, type Shop, shop, suspend, typeOf, WAYS, type Way } from '../../helpers/flux.js';
import { REQUESTED_AT } from '../../lab/operators/applier.js';
import { GIT_REPOSITORY, HELM_RELEASE, KUSTOMIZATION } from '../../lab/operators/flux.js';
import { named } from '../../lab/operators/reconcile.js';
import type { Files } from '../../lab/repository.js';
import type { Lens, Stage, State, Story } from '../history.js';

export const lens: Lens = {
  kinds: [KUSTOMIZATION, HELM_RELEASE, 'StatefulSet'],
  read(kustomizations, releases, [set]) {
    const application = named([...kustomizations, ...releases], 'db');
    const { metadata, status } = application ?? {};
    return {
      application: !application ? 'none' : metadata.deletionTimestamp ? 'terminating' : outcomeOf(application),
      answered: String(metadata?.annotations?.[REQUESTED_AT] === status?.lastHandledReconcileAt),
      image: set?.spec.template.spec.containers[0].image ?? 'none',
      size: set?.spec.volumeClaimTemplates[0].spec.resources.requests.storage ?? 'none',
      replicas: String(set?.spec.replicas ?? 'none'),
    };
  },
};

const isReady = ({ application }: State) => application === 'ready';

const deploy = (stage: Stage, way: Way, options?: Shop) =>
  stage.setUp(
    () => bootstrap(stage.s, shop(stage.s, way, options), () => {}),
    (now) => isReady(now) && now.replicas === '2',
  );

const merging =
  ({ s }: Stage, files: Files) =>
  async () => {
    await s.commit(files);
    await ask(s, GIT_REPOSITORY, 'shop');
  };

const pause = (stage: Stage, way: Way) =>
  stage.move(
    'suspend',
    () => suspend(stage.s, typeOf(way), 'db'),
    ({ application, answered }) => application === 'suspended' && answered === 'true',
  );

function storiesOf(way: Way): Record<string, Story<void>> {
  return {
    [`a new image in a ${way}`]: {
      keeps: ['application', 'image'],
      async play(stage) {
        await deploy(stage, way);
        const merge = merging(stage, shop(stage.s, way, { version: 17 }));
        await stage.move('merge', merge, (now) => now.image === 'postgres:17' && isReady(now));
      },
    },

    [`a larger size in a ${way}`]: {
      keeps: ['application', 'size'],
      async play(stage) {
        await deploy(stage, way);
        const merge = merging(stage, shop(stage.s, way, { size: '11Gi' }));
        await stage.move(
          'merge',
          merge,
          ({ application }) => application === (way === 'HelmRelease' ? 'stalled' : 'failed'),
        );
      },
    },

    [`a stop under a suspended ${way}`]: {
      keeps: ['application', 'answered', 'replicas'],
      async play(stage) {
        const { s } = stage;
        await deploy(stage, way, { spec: way === 'HelmRelease' ? { driftDetection: { mode: 'enabled' } } : {} });
        await pause(stage, way);
        const stop = () => s.api.patch('StatefulSet', 'db', { spec: { replicas: 0 } });
        await stage.move('scale to 0', stop, ({ replicas }) => replicas === '0');
        const isBack = (now: State) => isReady(now) && now.replicas === '2' && now.answered === 'true';
        await stage.move('resume', () => suspend(s, typeOf(way), 'db', false), isBack);
      },
    },

    [`a ${way} that leaves git`]: {
      keeps: ['application', 'size'],
      async play(stage) {
        await deploy(stage, way);
        await stage.move(
          'merge',
          merging(stage, { 'cluster/db.yaml': null }),
          ({ application, size }) => application === 'none' && size === 'none',
        );
      },
    },

    [`a suspended ${way} that leaves git`]: {
      keeps: ['application', 'size'],
      async play(stage) {
        await deploy(stage, way);
        await pause(stage, way);
        await stage.move(
          'merge',
          merging(stage, { 'cluster/db.yaml': null }),
          ({ application }) => application === 'none',
        );
      },
    },
  };
}

export const stories: Record<string, Story<void>> = {
  ...Object.assign({}, ...WAYS.map(storiesOf)),

  'a larger size under force': {
    keeps: ['application', 'size'],
    async play(stage) {
      const spec = { force: true };
      await deploy(stage, 'Kustomization', { spec });
      const merge = merging(stage, shop(stage.s, 'Kustomization', { spec, size: '11Gi' }));
      await stage.move('merge', merge, (now) => now.size === '11Gi' && isReady(now));
    },
  },
};

/** Of the distribution. docs/lab.md has each controller's. */
export const VERSION = '2.9';
