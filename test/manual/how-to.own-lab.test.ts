import { startPrivateLab, testOn } from '../lab/scenario.js';
import { Reader } from './how-to.js';
import { STORIES, sectionOf } from './stories.js';

// The guides name a StorageClass, and install CRDs.
const test = testOn(async () => {
  const lab = await startPrivateLab();
  const { metadata, ...standard } = await lab.api.get('StorageClass', 'standard');
  await lab.api.create({ ...standard, metadata: { name: 'fast' } });
  await lab.enableSnapshots();
  return lab;
});

for (const [guide, stories] of Object.entries(STORIES)) {
  for (const [name, parts] of Object.entries(stories)) {
    test.concurrent(`a reader of ${guide} ${name}`, async ({ s }) => {
      const context = { s, reader: await Reader.start(s), seen: {} };
      for (const part of parts)
        await (typeof part === 'string' ? context.reader.follow(sectionOf(guide, part)) : part(context));
    });
  }
}
