// `show --format html`, in Chromium.

import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { formatPlan } from '../../src/report/format-plan.js';
import { deploy } from '../helpers/databases.js';
import { applyCleanly } from '../helpers/expectations.js';
import { bootstrap, shop } from '../helpers/flux.js';
import { CHECK, ONE_BY_ONE, replicated } from '../helpers/members.js';
import { COPY, store } from '../helpers/moves.js';
import { sampleTarget, sealedPlan } from '../helpers/plan-sample.js';
import { onPath } from '../lab/conda.js';
import { startFlux } from '../lab/operators/flux.js';
import { test as testOnLab } from '../lab/scenario.js';

const [executablePath] = [
  process.env.GATEPLAN_CHROMIUM ?? [],
  ['google-chrome', 'chromium'].flatMap((name) => onPath(name)),
].flat();
const HOSTILE = '</pre></details><img src=x onerror="document.title=1"><script>document.title=2</script>\u202e';

function largeTarget(amount: number) {
  const refs = Array.from({ length: amount }, (_, index) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    namespace: 'shop',
    name: `dials-${index}`,
  }));
  const changes = refs.map((object, index) =>
    index % 1000 === 999
      ? { action: 'delete', object, checked: 'server', fields: [] }
      : {
          action: 'update',
          object,
          checked: 'server',
          fields: [{ path: ['data', 'speed'], before: 'slow', after: `fast-${index}-x` }],
        },
  );
  const steps = refs.map((object, index) => ({
    id: object.name,
    title: `Update ${object.name}`,
    cluster: 'main',
    object,
    needs: index > 0 ? [{ step: 'dials-0', until: 'open', reason: 'declared' }] : [],
  }));
  return sampleTarget({ changes, steps });
}

/** Runs in the page. */
function measure(svg: SVGSVGElement) {
  const { scrollWidth, clientWidth } = document.documentElement;
  const boxes = [...svg.querySelectorAll('rect')].map((rect) => rect.getBoundingClientRect());
  const points = [...svg.querySelectorAll('path')].flatMap((path) =>
    Array.from({ length: path.getTotalLength() / 4 }, (_, at) =>
      path.getPointAtLength(at * 4).matrixTransform(svg.getScreenCTM()),
    ),
  );
  const isCrossed = ({ left, right, top, bottom }) =>
    points.some(({ x, y }) => x > left + 6 && x < right - 6 && y > top + 6 && y < bottom - 6);
  const spills = (text) =>
    text.getBoundingClientRect().right > text.parentElement.querySelector('rect').getBoundingClientRect().right;
  return {
    overflow: scrollWidth - clientWidth,
    crossedBoxes: boxes.filter(isCrossed).length,
    spilledLabels: [...svg.querySelectorAll('text')].filter(spills).length,
    fontSize: Number.parseFloat(getComputedStyle(svg.querySelector('text')).fontSize) * svg.getScreenCTM().a,
  };
}

describe.skipIf(!executablePath)('the page of a plan (skipped without Chromium)', () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath });
  });
  afterAll(() => browser.close());

  function open(target, options = {}) {
    return openPage(formatPlan(sealedPlan(target), { format: 'html' }), options);
  }

  async function openPage(content: string, options: object) {
    const page = await browser.newPage({ offline: true, ...options });
    const trouble = [];
    page.on('request', (request) => trouble.push(request.url()));
    page.on('console', (message) => trouble.push(message.text()));
    page.on('pageerror', (error) => trouble.push(error.message));
    await page.setContent(content);
    return { page, trouble };
  }

  test('leads with consequences, draws every step, and asks for nothing from outside', async () => {
    const target = sampleTarget();
    const { page, trouble } = await open(target);
    expect(await page.locator('h3').allTextContents()).toEqual([
      'Consequences',
      'Highlights',
      'Findings',
      'Steps',
      'Changes',
    ]);
    expect(await page.locator('svg.wide rect').count()).toBe(target.steps.length);
    expect(trouble).toEqual([]);
  });

  const PLANS = {
    async 'a move'(s) {
      await deploy(s, store('db', { replicas: 3 }));
      await applyCleanly(s);
      await deploy(s, store('db', { replicas: 3, size: '5Gi', annotations: COPY }));
      return /^Copy the data of \S+\/db to new volumes$/;
    },
    async 'a roll'(s) {
      const set = (version: number) => replicated({ version, annotations: ONE_BY_ONE });
      await deploy(s, set(1), CHECK);
      await applyCleanly(s);
      await deploy(s, set(2), CHECK);
      return /^Replace the members of \S+\/db, one at a time$/;
    },
    async 'a Flux plan'(s) {
      await bootstrap(s, shop(s, 'HelmRelease'), startFlux, { deployBranch: true });
      await s.commit(shop(s, 'HelmRelease', { version: 17, upgrade: 0 }));
      return /^Try the new pods of \S+\/db,Run a Job on the data of \S+\/db while it is stopped,Have Flux deploy this commit,Hand back to Flux$/;
    },
  };

  testOnLab.concurrent.for(Object.keys(PLANS))(
    '%s is headed by its operations, and its graph fits a desk and a phone',
    async (name, { s, expect }) => {
      const operations = await PLANS[name](s);
      const { stdout } = await s.plan('--format', 'html');
      for (const width of [1280, 375]) {
        const { page, trouble } = await openPage(stdout, { viewport: { width, height: 800 } });
        expect((await page.locator('.operations strong').allTextContents()).join()).toMatch(operations);
        expect(await page.locator('.operations').textContent()).not.toMatch(/hold|receipt|Record/);
        const drawing = await page.locator('svg:visible').evaluate(measure);
        expect(drawing).toMatchObject({ overflow: 0, crossedBoxes: 0, spilledLabels: 0 });
        expect(drawing.fontSize).toBeGreaterThan(10);

        await page.locator('svg:visible a').last().click();
        expect([await page.locator('li:target').isVisible(), trouble]).toEqual([true, []]);
      }
    },
  );

  test('keeps a manifest’s text as text', async () => {
    const object = { apiVersion: 'v1', kind: 'ConfigMap', name: HOSTILE };
    const step = { id: 'a', title: HOSTILE, cluster: 'main', object, needs: [] };
    const { page, trouble } = await open(
      sampleTarget({
        changes: [
          {
            action: 'update',
            object,
            origin: { file: HOSTILE },
            checked: 'server',
            fields: [{ path: [HOSTILE], before: 'a\n', after: `${HOSTILE}\n` }],
          },
        ],
        findings: [{ severity: 'warning', code: 'server-warning', message: HOSTILE, next: HOSTILE, object }],
        steps: [step, { ...step, id: 'b' }],
      }),
    );
    expect([await page.locator('img').count(), await page.locator('script').count(), trouble]).toEqual([0, 1, []]);
    expect(await page.locator('.added').textContent()).toBe(`+ ${HOSTILE.replace('\u202e', '\\u202e')}`);
  });

  test('follows the light and the dark scheme', async () => {
    const colours = [];
    for (const colorScheme of ['light', 'dark']) {
      const { page } = await open(sampleTarget(), { colorScheme });
      colours.push(await page.evaluate('getComputedStyle(document.body).backgroundColor'));
    }
    expect(colours).toEqual(['rgb(255, 255, 255)', 'rgb(13, 17, 23)']);
  });

  test('searches, filters and opens 5,000 changes by keyboard alone', async () => {
    const { page, trouble } = await open(largeTarget(5000));
    const [tally, shown] = [page.locator('output'), page.locator('.change:not([hidden])')];
    expect(await tally.textContent()).toBe('5000 of 5000');
    expect(await page.locator('svg text').allTextContents()).toContainEqual(expect.stringContaining('2-5000'));

    await page.keyboard.press('/');
    await page.keyboard.type('FAST-4321-');
    expect(await tally.textContent()).toBe('1 of 5000');
    for (const key of ['Tab', 'Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
    expect(await shown.locator('.added').isVisible()).toBe(true);

    for (const key of ['/', 'ControlOrMeta+A', 'Backspace', 'Tab', 'd']) await page.keyboard.press(key);
    expect(await shown.locator('b').allTextContents()).toEqual(Array(5).fill('delete'));
    expect(trouble).toEqual([]);
  });
});
