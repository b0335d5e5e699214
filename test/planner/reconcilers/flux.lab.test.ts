import { testBesideFlux } from '../../helpers/beside-flux.js';
import { startFlux } from '../../lab/operators/flux.js';
import { test } from '../../lab/scenario.js';

testBesideFlux(test, startFlux);
