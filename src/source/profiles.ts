import { readdir, readFile } from 'node:fs/promises';
import { parseAllDocuments } from 'yaml';
import type { Config } from '../base/config.generated.js';
import type { Profile } from '../plan/profile.generated.js';

/** The build copies this folder beside its chunks. */
const SHIPPED = new URL('../profiles/', import.meta.url);

export async function shippedProfiles(): Promise<Profile[]> {
  const texts = await Promise.all(
    (await readdir(SHIPPED)).sort().map((name) => readFile(new URL(name, SHIPPED), 'utf8')),
  );
  return texts.flatMap((text) => parseAllDocuments(text).map((document) => document.toJS() as Profile));
}

/** The first for a kind is the one that counts, so the config's come before those that we ship. */
export async function loadProfiles(config: Config | undefined): Promise<Profile[]> {
  const pasted = (config?.healthCheckExprs ?? []).map(({ apiVersion, kind, current, inProgress, failed }): Profile => {
    const rules = [
      { when: inProgress, state: 'waiting' as const, why: "'in progress'" },
      { when: failed, state: 'failed' as const, why: JSON.stringify(`\`${failed}\` is true`) },
    ];
    return {
      apiVersion,
      kind,
      ready: current,
      rules: rules.flatMap(({ when, ...rule }) => (when ? { when, ...rule } : [])),
    };
  });
  const shipped = await shippedProfiles();
  // A health check says only when a kind is ready. What we know of its storage still holds.
  const completed = pasted.map((own) => ({
    ...shipped.find(
      ({ apiVersion, kind }) => kind === own.kind && apiVersion.split('/')[0] === own.apiVersion.split('/')[0],
    ),
    wants: undefined,
    progress: undefined,
    ...own,
  }));
  return [...(config?.profiles ?? []), ...completed, ...shipped];
}
