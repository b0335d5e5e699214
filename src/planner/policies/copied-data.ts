// A new workload whose claims have a `dataSource` starts on the data of that source, and so is held against its record.

import { groupBy } from '../../base/grouping.js';
import type { Workload } from '../../kube/kinds.js';
import type { KubeObject } from '../../kube/object.js';
import { imagesOf } from '../../kube/pods.js';
import { fitOfPassword } from '../../plan/password-marks.js';
import type { Use } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import { type Facts, subjectFor } from '../facts/facts.js';
import { combine, combineAll, type Remarks, risk } from '../procedure/object-plan.js';
import { dataSourcesOf } from '../record/inherited-data.js';
import { passwordsOf } from '../record/passwords.js';
import { jobsMarkedOn } from '../record/stopped-jobs.js';
import { everyVersionOf, labelOf, recordedVersionsOn } from '../record/versions.js';
import { refusalOf } from '../versions/hops.js';
import { versionOf } from '../versions/image-rules.js';
import type { Alike } from './once-per.js';

export async function checkCopiedData(facts: Facts, { before, after }: DataMaps): Promise<Remarks> {
  const isFresh = ({ userKey }: Use): boolean => after.usesBy(userKey).every(({ claim }) => !claim?.metadata.uid);
  const fresh = before === after ? [] : after.uses.filter((use) => use.isActive && isFresh(use));
  const checks = [...groupBy(fresh, ({ user }) => user)].map(async ([user, uses]) => {
    const sources = await dataSourcesOf(facts, user);
    return combineAll(await Promise.all(sources.map((source) => checkSource(facts, uses as Alike<Use>, source))));
  });
  return combineAll(await Promise.all(checks));
}

async function checkSource(facts: Facts, uses: Alike<Use>, source: KubeObject): Promise<Remarks> {
  const [subject, copy] = [subjectFor(facts, uses[0].user), `a copy of ${source.kind}/${source.metadata.name}`];
  const arriving = uses
    .flatMap(({ mounts = [] }) => mounts)
    .flatMap(({ container }) => versionOf(container, facts.imageRules) ?? []);
  const refused = everyVersionOf(recordedVersionsOn(source)).find((from) => arriving.some((to) => refusalOf(from, to)));
  const passwords = [...passwordsOf(uses)].map(async ([name, { value }]) => {
    if (value === undefined || (await fitOfPassword(source, name, value)) !== 'refused') return undefined;
    const message = `The workload starts on ${copy}, and ${name} is not the password that opens that data.`;
    return risk(
      'credentials',
      subject,
      message,
      'Install it with the earlier password, and change that in a later commit.',
    );
  });
  const message =
    refused &&
    `The workload starts on ${copy}, which has the data of ${labelOf(refused)}. Its own version does not open that.`;
  return combine(
    message
      ? risk('major-upgrade', subject, message, 'Install that version, and upgrade in a later commit.')
      : undefined,
    ...(await Promise.all(passwords)),
    checkJobs(facts, uses[0].user, source, copy),
  );
}

function checkJobs(facts: Facts, user: Workload, source: KubeObject, copy: string): Remarks {
  const job = jobsMarkedOn(facts.state, source).find(
    ({ hasSucceeded, images }) => !hasSucceeded || images.some((image) => imagesOf(user).includes(image)),
  );
  if (!job) return {};
  const what = job.hasSucceeded
    ? 'has moved that data on from this image'
    : 'has begun on that data, and has not succeeded';
  const message = `The workload starts on ${copy}. Job/${job.name} ${what}.`;
  return risk('data-loss', subjectFor(facts, user), message, 'Copy a snapshot from before that Job instead.');
}
