// A config's faults. These checks run beside the schema's, so the config may not be valid.

import { win32 } from 'node:path';
import { parseFieldPattern } from '../kube/field-pattern.js';
import { isJsonObject, type Json } from '../kube/json.js';
import { Annotation } from '../kube/marks.js';
import { schemaFaults } from './config-schema.js';
import { didYouMean } from './did-you-mean.js';
import type { FieldFault } from './object-shape.js';
import { expressionFaults } from './profile-faults.js';
import { resolvePath } from './tree.js';
import type { YamlPath } from './yaml/documents.js';

export function faultsIn(value: Json, folder: string): FieldFault[] {
  const targets = listAt(value, 'targets');
  return [
    ...schemaFaults(value),
    ...nameFaults(targets),
    ...cycleFaults(targets),
    ...targets.flatMap((target, index) => [
      ...listAt(target, 'sources').flatMap((one, at) => sourceFaults(one, ['targets', index, 'sources', at], folder)),
      ...reconcilerFaults(target, ['targets', index]),
      ...listAt(target, 'annotate').flatMap((one, at) => annotateFaults(one, ['targets', index, 'annotate', at])),
      ...listAt(target, 'ignore').flatMap((one, at) => ruleFaults(one, ['targets', index, 'ignore', at])),
    ]),
    ...['profiles', 'healthCheckExprs'].flatMap((key) => expressionFaults(listAt(value, key), [key])),
  ];
}

function listAt(value: Json | undefined, key: string): Json[] {
  return isJsonObject(value) && Array.isArray(value[key]) ? value[key] : [];
}

function textAt(value: Json, key: string): string {
  return isJsonObject(value) && typeof value[key] === 'string' ? value[key] : '';
}

function annotateFaults(entry: Json, path: YamlPath): FieldFault[] {
  const known: string[] = Object.values(Annotation);
  const given = isJsonObject(entry) && isJsonObject(entry.annotations) ? Object.keys(entry.annotations) : [];
  return given
    .filter((name) => !known.includes(name))
    .map((name) => {
      const meant = didYouMean(name, known);
      return {
        path: [...path, 'annotations', name],
        message: `${name} is not one of gateplan's annotations, and "annotate" writes nothing to the cluster.`,
        next: meant ? `Did you mean "${meant}"?` : `They are ${known.join(', ')}.`,
      };
    });
}

function nameFaults(targets: Json[]): FieldFault[] {
  const names = targets.map((target) => textAt(target, 'name'));
  const faults: FieldFault[] = [];
  for (const [index, name] of names.entries()) {
    if (name && names.indexOf(name) < index) {
      faults.push({
        path: ['targets', index, 'name'],
        message: `Two targets are named "${name}".`,
        next: 'Rename one.',
      });
    }
    for (const [position, other] of listAt(targets[index], 'after').entries()) {
      if (typeof other !== 'string' || names.includes(other)) continue;
      const meant = didYouMean(other, names);
      faults.push({
        path: ['targets', index, 'after', position],
        message: `"after" names "${other}", which is not a target.`,
        next: meant ? `Did you mean "${meant}"?` : `The targets are: ${names.filter(Boolean).join(', ')}.`,
      });
    }
  }
  return faults;
}

function cycleFaults(targets: Json[]): FieldFault[] {
  const names = targets.map((target) => textAt(target, 'name'));
  const faults: FieldFault[] = [];
  const visited = new Set<number>();
  const visit = (index: number, trail: number[]): void => {
    if (trail.includes(index)) {
      const circle = [...trail.slice(trail.indexOf(index)), index].map((member) => names[member]).join(' -> ');
      const message = `Targets wait for each other: ${circle}.`;
      faults.push({ path: ['targets', index, 'after'], message, next: 'Remove one of these from "after".' });
    }
    if (index < 0 || visited.has(index)) return;
    visited.add(index);
    for (const other of listAt(targets[index], 'after')) {
      if (typeof other === 'string') visit(names.indexOf(other), [...trail, index]);
    }
  };
  for (const index of targets.keys()) visit(index, []);
  return faults;
}

function reconcilerFaults(target: Json, path: YamlPath): FieldFault[] {
  const appliers = listAt(target, 'sources').map((source) => ['flux', 'argocd'].find((name) => textAt(source, name)));
  const other = appliers.findIndex((applier) => applier !== appliers[0]);
  if (other >= 0) {
    const message = 'A target is applied by gateplan, by Flux or by Argo CD, and its sources ask for two of them.';
    return [{ path: [...path, 'sources', other], message, next: 'Give this source a target of its own.' }];
  }
  if (!textAt(target, 'deployBranch') || appliers[0] === 'flux') return [];
  return [
    {
      path: [...path, 'deployBranch'],
      message: '"deployBranch" is for a target with a "flux" source.',
      next: 'Remove it.',
    },
  ];
}

function sourceFaults(source: Json, path: YamlPath, folder: string): FieldFault[] {
  const helm = (isJsonObject(source) && source.helm) || {};
  const [chart, isPinned] = [textAt(helm, 'chart'), textAt(helm, 'version') !== ''];
  if (!isPinned && (textAt(helm, 'repo') || chart.includes('://'))) {
    const message = 'A chart from a repository needs a "version", so that one commit always renders the same.';
    return [{ path: [...path, 'helm'], message, next: 'Add the exact one.' }];
  }
  const field = ['path', 'flux', 'argocd'].find((name) => textAt(source, name));
  const written = [textAt(source, field ?? ''), isPinned ? '' : chart, ...listAt(helm, 'values').map(String)];
  return written
    .filter((one) => win32.isAbsolute(one) || resolvePath(folder, one).split('/')[0] === '..')
    .map((one) => ({
      path: [...path, field ?? 'helm'],
      message: `The source ${one} is outside the repository.`,
      next: "Give a path inside it, relative to the config's folder.",
    }));
}

function ruleFaults(rule: Json, path: YamlPath): FieldFault[] {
  const faults = listAt(rule, 'paths').flatMap((text, index) =>
    typeof text !== 'string' || parseFieldPattern(text)
      ? []
      : {
          path: [...path, 'paths', index],
          message: `"${text}" is not the path of a field.`,
          next: 'Write it as a plan shows it, such as spec.template.spec.containers[*].image, or as a JSON pointer.',
        },
  );
  if (!isJsonObject(rule) || rule.paths || rule.managers) return faults;
  return [{ path, message: 'The rule ignores nothing.', next: 'Give it "paths" or "managers".' }];
}
