import {
  type Alias,
  CST,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type ParsedNode,
  type Scalar as ScalarNode,
  type YAMLMap,
} from 'yaml';
import type { Json, JsonObject } from '../../kube/json.js';
import { LIMITS } from '../limits.js';
import { limitExceeded, tooDeep, YamlFault } from './fault.js';
import { asKey, asValue, resolvePlain, resolveTagged, type Scalar } from './scalars.js';
import type { Syntax } from './syntax.js';

export type YamlPath = (string | number)[];

/** Shared by the documents of a file. */
export interface AliasBudget {
  values: number;
}

const CHARACTERS_PER_VALUE = 64;

/** Turns one document into the JSON that kubectl would send. Each alias becomes a copy of its own. */
export class JsonBuilder {
  /** Keys that a mapping has twice, at their second place. */
  readonly duplicates: { path: YamlPath; offset: number }[] = [];
  private readonly path: YamlPath = [];
  private readonly anchors = new Map<string, ParsedNode>();
  private readonly targets = new Map<Alias, ParsedNode>();
  private readonly unfinished = new Set<ParsedNode>();
  private aliasDepth = 0;
  private flowDepth = 0;
  private offset = 0;

  constructor(
    private readonly syntax: Syntax,
    private readonly isJson: boolean,
    private readonly budget: AliasBudget,
  ) {}

  build(): Json {
    try {
      return this.value(this.syntax.root);
    } catch (error) {
      if (error instanceof YamlFault) error.offset ||= this.offset;
      throw error;
    }
  }

  private value(node: ParsedNode | null): Json {
    if (node === null) return null;
    this.visit(node);
    if (isScalar(node)) return asValue(this.scalar(node));
    if (isAlias(node)) return this.copy(node);
    if (this.path.length + this.aliasDepth >= LIMITS.nesting) throw tooDeep(LIMITS.nesting, this.offset);
    if (node.anchor) this.unfinished.add(node);
    if (node.flow) this.flowDepth++;
    const value = isMap(node) ? this.mapping(node) : node.items.map((item, index) => this.valueAt(index, item));
    if (node.flow) this.flowDepth--;
    if (node.anchor) this.unfinished.delete(node);
    return value;
  }

  private valueAt(step: string | number, node: ParsedNode | null): Json {
    this.path.push(step);
    const value = this.value(node);
    this.path.pop();
    return value;
  }

  private visit(node: ParsedNode): void {
    if (this.aliasDepth > 0) {
      this.spend(node);
      return;
    }
    this.offset = node.range[0];
    if (node.anchor) this.anchors.set(node.anchor, node);
  }

  private spend(node: ParsedNode): void {
    this.budget.values -= 1 + (isScalar(node) ? Math.floor(node.source.length / CHARACTERS_PER_VALUE) : 0);
    if (this.budget.values >= 0) return;
    const limit = LIMITS.aliasedValues.toLocaleString('en');
    throw limitExceeded(`Aliases expand to more than ${limit} values.`, 'Use fewer aliases within aliases.', 0);
  }

  private scalar(node: ScalarNode.Parsed): Scalar {
    if (!this.isJson && this.aliasDepth === 0) this.refuseWhatKubectlDoes(node);
    if (node.tag) return resolveTagged(node.tag, this.textOf(node));
    return node.type === 'PLAIN' ? resolvePlain(node.source) : this.textOf(node);
  }

  /** The library keeps the backslash of an escaped apostrophe, where it cannot be told from an escaped backslash. */
  private textOf({ type, source, range }: ScalarNode.Parsed): string {
    if (type !== 'QUOTE_DOUBLE' || !source.includes("\\'")) return source;
    const written = this.syntax.text
      .slice(range[0], range[1])
      .replace(/\\(\\|')/g, (all, one) => (one === "'" ? one : all));
    return CST.resolveAsScalar({ type: 'double-quoted-scalar', offset: 0, indent: 0, source: written }).value;
  }

  private refuseWhatKubectlDoes({ type, source, range }: ScalarNode.Parsed): void {
    if (type === 'PLAIN' && this.flowDepth > 0 && source.includes('?')) {
      throw new YamlFault('Between brackets, a value with "?" needs quotes.', 'Quote the value.');
    }
    if (type !== 'QUOTE_DOUBLE' || !source.includes('/')) return;
    if (this.syntax.text.slice(range[0], range[1]).replaceAll('\\\\', '').includes('\\/')) {
      throw new YamlFault('kubectl does not know the escape "\\/" in YAML.', 'Remove the backslash.');
    }
  }

  private copy(alias: Alias): Json {
    const target = this.targetOf(alias);
    this.aliasDepth++;
    const value = this.value(target);
    this.aliasDepth--;
    return value;
  }

  /** An anchor's name may be used again, so an alias keeps the meaning that it had where it was written. */
  private targetOf(alias: Alias): ParsedNode {
    const target = this.targets.get(alias) ?? this.anchors.get(alias.source);
    if (!target) {
      const next = 'Define the anchor earlier in the same document. If this is text that starts with "*", quote it.';
      throw new YamlFault('An alias has no anchor.', next);
    }
    if (this.unfinished.has(target)) throw new YamlFault('An alias refers to a value that holds it.', 'Remove it.');
    this.targets.set(alias, target);
    return target;
  }

  private mapping(node: YAMLMap.Parsed): JsonObject {
    const object: JsonObject = {};
    let merged: Set<string> | undefined;
    for (const { key, value } of node.items) {
      if (isMergeKey(key)) {
        // Unlike in the standard, a merge overrides the keys before it.
        merged ??= new Set();
        for (const [name, item] of this.mergedEntries(value)) {
          if (!Object.hasOwn(object, name)) merged.add(name);
          define(object, name, item);
        }
        continue;
      }
      const name = this.key(key);
      if (Object.hasOwn(object, name) && !merged?.delete(name) && this.aliasDepth === 0) {
        this.duplicates.push({ path: [...this.path, name], offset: this.offset });
      }
      define(object, name, this.valueAt(name, value));
    }
    return object;
  }

  /** The merged entries, in the order of assignment: of several mappings, the first wins. */
  private mergedEntries(node: ParsedNode | null): [string, Json | undefined][] {
    const value = this.valueAt('<<', node);
    const mappings = isSeq(node) && Array.isArray(value) ? value.toReversed() : [value];
    return mappings.flatMap((mapping) => {
      if (typeof mapping === 'object' && mapping && !Array.isArray(mapping)) return Object.entries(mapping);
      throw new YamlFault('"<<" can merge only mappings.', 'Give it a mapping, an alias of one, or a list of those.');
    });
  }

  private key(node: ParsedNode): string {
    this.visit(node);
    const target = isAlias(node) ? this.targetOf(node) : node;
    if (isScalar(target)) return asKey(this.scalar(target));
    const next = 'If this is a {{ template }}, render it first. If it is text, quote it.';
    throw new YamlFault('A list or a mapping is used as a key.', next);
  }
}

function isMergeKey(key: ParsedNode): boolean {
  if (!isScalar(key) || key.source !== '<<') return false;
  return key.tag ? key.tag === 'tag:yaml.org,2002:merge' : key.type === 'PLAIN';
}

function define(object: JsonObject, key: string, value: Json | undefined): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}
