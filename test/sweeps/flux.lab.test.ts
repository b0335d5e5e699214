import { sweepBesideFlux } from '../helpers/beside-flux.js';
import { startFlux } from '../lab/operators/flux.js';
import { killSweep, SWEEPS_ALL } from '../lab/sweep.js';

killSweep('an upgrade beside Flux', sweepBesideFlux(startFlux, 'HelmRelease', { version: 17, upgrade: 0 }));
if (SWEEPS_ALL) killSweep('growth beside Flux', sweepBesideFlux(startFlux, 'Kustomization', { size: '11Gi' }));
