// Which versions may have written a claim's data: the last that was seen ready on it, and any that has started since.

import { distinct } from '../../base/grouping.js';
import { type Claim, itemsOf, type Pod } from '../../kube/kinds.js';
import { itemsInMark, LAST_RAN, type Marks, markOf, STARTED_SINCE } from '../../kube/marks.js';
import type { KubeObject } from '../../kube/object.js';
import { hasNeverStarted, serves } from '../../kube/pods.js';
import { engineNamed } from '../versions/engines.js';
import { areRelated, isSameSeries } from '../versions/hops.js';
import { seriesOf, type Version, type VersionRule, versionOf } from '../versions/image-rules.js';

/** What a claim's users show. */
export interface Evidence {
  /** The version of the live pod template. */
  template: Version;
  /** The pods that mount the claim. */
  pods: Pod[];
  rules: VersionRule[];
}

export interface DataVersions {
  /** Absent where nothing shows it. */
  ready?: Version;
  started: Version[];
}

export const labelOf = (version: Version): string => `${version.name} ${seriesOf(version)}`;

function versionsIn(claim: KubeObject | undefined, mark: string): Version[] {
  return (itemsInMark(claim, mark) ?? []).flatMap((label) => {
    const [, name, number] = /^(.+) (\S+)$/.exec(label) ?? [];
    return name && number ? { name, number, engine: engineNamed(name) } : [];
  });
}

export function recordedVersionsOn(claim: KubeObject | undefined): DataVersions {
  return { ready: versionsIn(claim, LAST_RAN)[0], started: versionsIn(claim, STARTED_SINCE) };
}

/** A ready pod knows better than the record. Whether the template has started, only its pods can show. */
export function versionsOn(claim: Claim, { template, pods, rules }: Evidence): DataVersions {
  const isRelated = (version: Version | undefined): version is Version => !!version && areRelated(version, template);
  const runBy = (some: Pod[]): Version[] =>
    some.flatMap(
      ({ spec }) =>
        itemsOf(spec?.containers)
          .map((one) => versionOf(one, rules))
          .find(isRelated) ?? [],
    );
  const [serving] = runBy(pods.filter(serves));
  if (serving) return { ready: serving, started: [] };

  const { ready, started } = recordedVersionsOn(claim);
  if (!isRelated(ready)) return { started: [template] };
  const ofTemplate = pods.length > 0 ? runBy(pods.filter((pod) => !hasNeverStarted(pod))) : [template];
  return { ready, started: [...started.filter((one) => !isSameSeries(one, template)), ...ofTemplate] };
}

/** Oldest first, and one for each series. A record has only the series, so a whole number takes its place. */
export function everyVersionOf({ ready, started }: DataVersions): Version[] {
  return [...new Map([...(ready ? [ready] : []), ...started].map((one) => [labelOf(one), one])).values()];
}

export function versionMarksOf({ ready, started }: DataVersions): Marks {
  const since = distinct(started.filter((one) => !ready || !isSameSeries(one, ready)).map(labelOf));
  return {
    [LAST_RAN]: ready ? markOf([labelOf(ready)]) : null,
    [STARTED_SINCE]: since.length > 0 ? markOf(since) : null,
  };
}
