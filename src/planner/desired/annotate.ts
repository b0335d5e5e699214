// `annotate` in the config gives our annotations to objects that a chart makes. gateplan reads them, and never writes them.

import type { AnnotateEntry } from '../../base/config.generated.js';
import type { Release } from '../../base/manifest.js';
import type { Origin, Problem } from '../../base/problem.js';
import { listOf } from '../../base/wording.js';
import { Annotation } from '../../kube/marks.js';
import { type KubeObject, type ObjectRef, refOf } from '../../kube/object.js';
import { isNamedBy, parseObjectName } from './object-name.js';

/** An entry of the config's `annotate`, and where it stands. */
export type PlacedAnnotations = AnnotateEntry & { origin?: Origin };

function names({ object }: PlacedAnnotations, ref: ObjectRef): boolean {
  const name = parseObjectName(object);
  return name !== undefined && isNamedBy(ref, name);
}

export function entriesFor(ref: ObjectRef, annotate: PlacedAnnotations[] = []): PlacedAnnotations[] {
  return annotate.filter((entry) => names(entry, ref));
}

/** The object as gateplan reads it. */
export function annotated(object: KubeObject, annotate: PlacedAnnotations[] | undefined): KubeObject {
  const entries = entriesFor(refOf(object), annotate);
  if (entries.length === 0) return object;
  const annotations = Object.assign({}, object.metadata.annotations, ...entries.map((entry) => entry.annotations));
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** A safeguard that a new release name has detached from its object must not pass in silence. */
export function unmatchedEntries(annotate: PlacedAnnotations[] = [], refs: ObjectRef[]): Problem[] {
  return annotate
    .filter((entry) => !refs.some((ref) => names(entry, ref)))
    .map(({ object, origin }) => ({
      code: 'annotate-unmatched',
      message: `"annotate" names ${object}, and the target has no such object.`,
      next: 'Write Kind/name or namespace/Kind/name, as a plan shows it, or remove the entry.',
      origin,
    }));
}

/** Entries that match only what leaves git are no error: a rollback has the objects of another commit than the config. */
export function detachedEntries(annotate: PlacedAnnotations[] = [], inGit: ObjectRef[]): Problem[] {
  const forGit = annotate.filter(({ annotations }) => !(Annotation.keep in annotations));
  return forGit
    .filter((entry) => !inGit.some((ref) => names(entry, ref)))
    .map(({ object, annotations, origin }) => ({
      code: 'annotate-unmatched',
      message: `"annotate" names ${object}, which leaves git. No object gets ${listOf(Object.keys(annotations))} from this entry.`,
      next: 'Give the entry the new name of the object, or remove the entry. Once the object is gone, the entry is an error.',
      origin,
    }));
}

/** Advice to add an annotation is of no use where a chart makes the object. */
export function inConfigIfFromChart(
  { ref, release }: { ref: ObjectRef; release?: Release },
  annotations: string[],
): string {
  if (!release) return '';
  return [
    '\nA chart makes this object, so the annotation can go on its target in gateplan.yaml:',
    'annotate:',
    `  - object: ${ref.kind}/${ref.name}`,
    `    annotations: {${annotations.join(', ')}}`,
  ].join('\n  ');
}
