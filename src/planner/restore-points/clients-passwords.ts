// A database's clients have its password too, alone or in a URL. Another system may have the same one, so only what names
// the database counts as a client.

import { isKind, itemsOf, Kinds, type Workload } from '../../kube/kinds.js';
import { type KubeObject, keyOf, type ObjectRef } from '../../kube/object.js';
import { configurationOf, containersOf, podTemplateOf } from '../../kube/pods.js';
import { selectsPodsOf } from '../../kube/services.js';
import { isOrdinaryWord, URL_PASSWORD } from '../../plan/secret-parts.js';
import type { Desired } from '../desired/desired.js';

/** Anything shorter could be part of another value by chance. */
const SHORTEST_SHARED = 8;
const NAMED_PASSWORD = /(?<=(?:password|pwd)=)[^\s&;]+/gi;
const URL_HOST = /:\/\/(?:[^\s/]*@)?([\w-]+)/;

const isTelling = (password: string): boolean => password.length >= SHORTEST_SHARED && !isOrdinaryWord(password);
const namesAny = (hosts: string[], texts: string[]): boolean =>
  texts.some((text) => text.split(/[^\w-]+/).some((word) => isHost(hosts, word)));
/** A member's own name counts too. */
const isHost = (hosts: string[], word: string): boolean =>
  hosts.includes(word) || hosts.includes(word.replace(/-\d+$/, ''));

export function textsOf(secret: KubeObject | undefined): string[] {
  return Object.values(secret?.data ?? {}).map((value) => Buffer.from(String(value), 'base64').toString('latin1'));
}

/** The names by which a client may reach the database. */
export function hostsOf(all: ReadonlyMap<string, Desired>, { ref, manifest, annotations }: Desired): string[] {
  const services = [...all.values()].filter(
    (one) =>
      isKind(one.ref, Kinds.Service) && one.ref.namespace === ref.namespace && selectsPodsOf(one.manifest, manifest),
  );
  const own = [ref.name, (manifest as Workload).spec?.serviceName, annotations.movedFrom?.name];
  return [...own.flatMap((name) => name ?? []), ...services.map((one) => one.ref.name)];
}

/** The database's own Secret, those that name it, and those that a pod reads which names it. */
export function secretsOfClients(all: ReadonlyMap<string, Desired>, hosts: string[], own: ObjectRef): Desired[] {
  const settingsOf = ({ manifest }: Desired): string[] =>
    containersOf(podTemplateOf(manifest)?.spec)
      .flatMap(({ env, command, args }) => [
        ...itemsOf(env).map(({ value }) => value),
        ...itemsOf(command),
        ...itemsOf(args),
      ])
      .map(String);
  const clients = [...all.values()].filter((one) => namesAny(hosts, settingsOf(one)));
  const read = new Set([own, ...clients.flatMap(({ manifest }) => configurationOf(manifest, false))].map(keyOf));
  return [...all.values()].filter(
    ({ key, ref, manifest }) => isKind(ref, Kinds.Secret) && (read.has(key) || namesAny(hosts, textsOf(manifest))),
  );
}

/** A password such as `postgres` is also a user's name and a URL's scheme, so it counts only in a password's place. */
export function withPassword(
  { key, text, hosts }: { key: string; text: string; hosts: string[] },
  from: string,
  to: string,
): string {
  if (from === '') return text;
  if (text === from && (isTelling(from) || /pass|pwd/i.test(key))) return to;
  const inUrl = (found: string): string =>
    [from, encodeURIComponent(from)].includes(found) ? encodeURIComponent(to) : found;
  const elsewhere = (part: string): string =>
    isTelling(from)
      ? part.split(from).join(to)
      : part.replace(NAMED_PASSWORD, (found) => (found === from ? to : found));
  const inLine = (line: string): string => {
    const host = URL_HOST.exec(line)?.[1];
    if (host && !isHost(hosts, host)) return line;
    const parts = line.split(new RegExp(`(${URL_PASSWORD.source})`));
    return parts.map((part, at) => (at % 2 === 1 ? inUrl(part) : elsewhere(part))).join('');
  };
  return text.split('\n').map(inLine).join('\n');
}

export function hasPassword(text: string, password: string): boolean {
  return isTelling(password) ? text.includes(password) : text === password || text.includes(`:${password}@`);
}
