import { parseDuration } from '../../base/duration.js';
import { distinct } from '../../base/grouping.js';
import { celFault } from '../../gates/cel.js';
import { type Hook, hookOf, SYNC_WAVE } from '../../kube/hooks.js';
import { isKind, itemsOf, Kinds, WORKLOAD_KINDS, type Workload } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import type { KindRef, KubeObject } from '../../kube/object.js';
import { templateNamesOf } from '../../kube/statefulsets.js';
import type { Label } from '../../plan/model.js';
import { type Complain, type ObjectName, parseObjectName } from './object-name.js';
import { readTemplateUse, type TemplateUse } from './template-job.js';

/** What an object's annotations ask for: ours, and those of other tools that we honour. */
export interface Annotations {
  after: ObjectName[];
  whileStopped: ObjectName[];
  perReplica: boolean;
  done: boolean;
  wait: boolean;
  offlineResize: boolean;
  operatorUpgrades: boolean;
  restartOnChange: boolean;
  hook?: Hook;
  wave: number;
  snapshot?: { className?: string };
  movedFrom?: ObjectName;
  /** By the name of a claim template: the name that it had. */
  claimsFrom?: Map<string, string>;
  moveData?: 'copy' | 'rebuild';
  restoreFrom?: string;
  roll: boolean;
  primary?: Label;
  /** For a Job that is only a template: what it is run for. */
  template?: TemplateUse;
  readyWhen?: string;
  failedWhen?: string;
  timeoutSeconds?: number;
}

export const POINT_NAME = /^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/;

type Texts = Record<string, string>;

const DEPENDS_ON = 'config.kubernetes.io/depends-on';
const KNOWN: string[] = Object.values(Annotation);
/** The annotations that mean something only on some kinds. */
const PLACES: [name: string, ...kinds: KindRef[]][] = [
  [Annotation.whileStopped, Kinds.Job],
  [Annotation.perReplica, Kinds.Job],
  [Annotation.done, Kinds.Job],
  [Annotation.movedFrom, Kinds.StatefulSet, Kinds.Claim],
  [Annotation.claimsFrom, Kinds.StatefulSet],
  [Annotation.moveData, Kinds.StatefulSet, Kinds.Claim],
  [Annotation.restoreFrom, Kinds.StatefulSet, Kinds.Deployment],
  [Annotation.roll, Kinds.StatefulSet],
  [Annotation.primary, Kinds.StatefulSet],
  [Annotation.memberCheck, Kinds.Job],
  [Annotation.switchover, Kinds.Job],
  [Annotation.beforeScaleDown, Kinds.Job],
  [Annotation.onChange, Kinds.Job],
];
export const NO_ANNOTATIONS: Annotations = {
  after: [],
  whileStopped: [],
  perReplica: false,
  done: false,
  wait: true,
  offlineResize: false,
  operatorUpgrades: false,
  restartOnChange: false,
  roll: false,
  wave: 0,
};

export function readAnnotations(object: KubeObject, complain: Complain): Annotations {
  checkNames(object, complain);
  const { annotations } = object.metadata;
  if (!annotations) return NO_ANNOTATIONS;

  const choice = (name: string, ...choices: string[]): string | undefined =>
    readChoice(name, choices, annotations, complain);
  const flag = (name: string): string | undefined => choice(name, 'true', 'false');

  flag(Annotation.keep);
  const snapshot = annotations[Annotation.snapshot]?.trim();
  const timeout = annotations[Annotation.timeout];
  const template = readTemplateUse(object, complain);
  const parsed: Annotations = {
    after: [...readObjectNames(Annotation.after, annotations, complain), ...readDependsOn(annotations, complain)],
    hook: template ? undefined : hookOf(object),
    wave: Number(annotations[SYNC_WAVE] ?? 0),
    restartOnChange: flag(Annotation.restartOnChange) === 'true',
    whileStopped: readObjectNames(Annotation.whileStopped, annotations, complain),
    perReplica: flag(Annotation.perReplica) === 'true',
    done: flag(Annotation.done) === 'true',
    wait: flag(Annotation.wait) !== 'false',
    operatorUpgrades: choice(Annotation.upgrade, 'hibernate', 'operator') === 'operator',
    offlineResize: choice(Annotation.resize, 'online', 'offline') === 'offline',
    snapshot: snapshot && snapshot !== 'false' ? { className: snapshot === 'true' ? undefined : snapshot } : undefined,
    movedFrom: readMovedFrom(annotations, complain),
    claimsFrom: readClaimsFrom(object, complain),
    moveData: choice(Annotation.moveData, 'copy', 'rebuild') as Annotations['moveData'],
    roll: choice(Annotation.roll, 'one-by-one') !== undefined || Annotation.primary in annotations,
    primary: readPrimary(annotations, complain),
    template,
    restoreFrom: readSuffix(annotations, complain),
    readyWhen: readCondition(Annotation.readyWhen, annotations, complain),
    failedWhen: readCondition(Annotation.failedWhen, annotations, complain),
    timeoutSeconds: timeout === undefined ? undefined : parseDuration(timeout),
  };
  checkValues(object, parsed, complain);
  return parsed;
}

function checkValues(object: KubeObject, parsed: Annotations, complain: Complain): void {
  if (!Number.isInteger(parsed.wave)) complain(`${SYNC_WAVE} is not a whole number.`, 'Write one such as "-1" or "2".');
  if (parsed.restartOnChange && !isKind(object, ...WORKLOAD_KINDS)) {
    complain(`${Annotation.restartOnChange} belongs on a workload.`, 'Move it to the one that should restart.');
  }
  if (object.metadata.annotations?.[Annotation.timeout] !== undefined && !parsed.timeoutSeconds) {
    complain(`${Annotation.timeout} is not a duration.`, 'Write one such as "90s", "30m" or "1h30m".');
  }
  if (parsed.perReplica && parsed.whileStopped.length === 0) {
    complain(`${Annotation.perReplica} needs a StatefulSet.`, `Name one in ${Annotation.whileStopped}.`);
  }
  if (parsed.moveData === 'rebuild' && isKind(object, Kinds.Claim)) {
    complain('A PVC has no peers to be rebuilt from.', `Write ${Annotation.moveData}: copy`);
  }
}

const OF_MOVES: string[] = [Annotation.moveData, Annotation.movedFrom, Annotation.claimsFrom, Annotation.restoreFrom];

/** A misspelled or misplaced safeguard must not pass in silence. */
function checkNames(object: KubeObject, complain: Complain): void {
  const { annotations = {}, labels = {} } = object.metadata;
  for (const name of Object.keys(annotations).filter((key) => key.startsWith('gateplan/') && !KNOWN.includes(key))) {
    complain(`${name} is not one of gateplan's annotations.`, `They are ${KNOWN.join(', ')}.`);
  }
  for (const [name, ...kinds] of PLACES) {
    if (!(name in annotations) || isKind(object, ...kinds)) continue;
    const place = kinds.map(({ kind }) => kind).join(' or ');
    complain(`${name} belongs on a ${place}.`, `Move it to the ${place}, or remove it.`);
  }
  const onTemplate = (object.spec as { template?: KubeObject } | undefined)?.template?.metadata?.annotations ?? {};
  const isOnClaimTemplate = (key: string): boolean =>
    OF_MOVES.includes(key) &&
    itemsOf((object as Workload).spec?.volumeClaimTemplates).some((one) =>
      Object.hasOwn(one?.metadata?.annotations ?? {}, key),
    );
  const misplaced = KNOWN.filter(
    (key) => (key in labels && key !== Annotation.keep) || Object.hasOwn(onTemplate, key) || isOnClaimTemplate(key),
  );
  for (const name of misplaced.filter((key) => !(key in annotations))) {
    complain(`${name} has no effect where it is.`, "Move it to the object's own metadata.annotations.");
  }
}

function readChoice(name: string, choices: string[], annotations: Texts, complain: Complain): string | undefined {
  const value = annotations[name]?.trim().toLowerCase();
  if (value !== undefined && !choices.includes(value))
    complain(`${name} has a value that means nothing here.`, `Write "${choices.join('" or "')}".`);
  return value;
}

function readCondition(name: string, annotations: Texts, complain: Complain): string | undefined {
  const source = annotations[name];
  const fault = source === undefined ? undefined : celFault(source);
  if (fault) complain(`${name} is not a valid CEL condition: ${fault}`, 'An example: status.phase == "Ready"');
  return source;
}

function readObjectNames(name: string, annotations: Texts, complain: Complain): ObjectName[] {
  const entries = annotations[name]?.split(/[,\n]/).map((entry) => entry.trim()) ?? [];
  const names = entries.filter(Boolean).map(parseObjectName);
  if (names.includes(undefined) || (name === Annotation.whileStopped && name in annotations && !names.length)) {
    complain(`${name} is not a list of objects.`, 'Write Kind/name or namespace/Kind/name, with commas between.');
  }
  return names.filter((named) => named !== undefined);
}

function readMovedFrom(annotations: Texts, complain: Complain): ObjectName | undefined {
  const text = annotations[Annotation.movedFrom]?.trim();
  const named = text === undefined ? undefined : parseObjectName(text);
  if (text === undefined || /^(StatefulSet|Deployment|PersistentVolumeClaim)$/i.test(named?.kind ?? '')) return named;
  complain(
    `${Annotation.movedFrom} does not name one StatefulSet, Deployment or PersistentVolumeClaim.`,
    'Write Kind/name or namespace/Kind/name, such as StatefulSet/db.',
  );
  return undefined;
}

function readClaimsFrom(set: KubeObject, complain: Complain): Map<string, string> | undefined {
  const text = set.metadata.annotations?.[Annotation.claimsFrom];
  if (text === undefined || !isKind(set, Kinds.StatefulSet)) return undefined;
  const entries = text.split(/[,\n]/).filter((entry) => entry.trim());
  const pairs = entries.map((entry) => entry.split('=').map((name) => name.trim()));
  const templates = templateNamesOf(set);
  const isRename = ([now = '', former = '', ...rest]: string[]): boolean =>
    templates.includes(now) && /^[-a-z0-9.]+$/.test(former) && !templates.includes(former) && rest.length === 0;
  if (pairs.length > 0 && pairs.every(isRename) && distinct(pairs.flat()).length === pairs.length * 2)
    return new Map(pairs as [string, string][]);
  complain(
    `${Annotation.claimsFrom} is not a list of renamed volumeClaimTemplates.`,
    `Write "NEW=OLD", with commas between. NEW is one of its templates (${templates.join(', ')}), and OLD is a name that none of them has now.`,
  );
  return undefined;
}

function readPrimary(annotations: Texts, complain: Complain): Label | undefined {
  const text = annotations[Annotation.primary];
  const [, key, value] = /^\s*([\w./-]+)\s*=\s*([\w.-]*)\s*$/.exec(text ?? '') ?? [];
  if (key !== undefined && value !== undefined) return { key, value };
  if (text !== undefined)
    complain(
      `${Annotation.primary} is not one label.`,
      "Write the label of the primary's pod as KEY=VALUE, such as role=primary.",
    );
  return undefined;
}

function readSuffix(annotations: Texts, complain: Complain): string | undefined {
  const suffix = annotations[Annotation.restoreFrom]?.trim();
  if (suffix === undefined || POINT_NAME.test(suffix)) return suffix;
  complain(
    `${Annotation.restoreFrom} is not the end of a snapshot's name.`,
    'For the snapshot data-db-0-before-upgrade of the PVC data-db-0, write "before-upgrade".',
  );
  return undefined;
}

function readDependsOn(annotations: Texts, complain: Complain): ObjectName[] {
  const entries = annotations[DEPENDS_ON]?.split(',').map((entry) => entry.trim()) ?? [];
  return entries.filter(Boolean).flatMap((entry) => {
    const [, group, namespace, kind, name] = /^([^/]*)\/(?:namespaces\/([^/]+)\/)?(\w+)\/([^/]+)$/.exec(entry) ?? [];
    if (kind && name) return { group, namespace, kind, name, by: DEPENDS_ON };
    complain(
      `${DEPENDS_ON} is not a list of objects.`,
      'Write GROUP/namespaces/NAMESPACE/Kind/name or GROUP/Kind/name.',
    );
    return [];
  });
}
