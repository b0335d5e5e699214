// What a role, a binding or a pod may do that it could not before.
import { distinct, groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import type { Json } from '../../kube/json.js';
import { groupOf, type KubeObject } from '../../kube/object.js';
import type { Sides } from '../sides.js';
import { mappingsIn } from './containers.js';
import { gained, listAt, textAt } from './gains.js';

interface GrantedVerb {
  verb: string;
  group: string;
  resource: string;
  /** Empty for all. */
  name: string;
}

const READS = ['get', 'list', 'watch'];
/** Grants that lead to other permissions, and so are always named. */
const POWERFUL =
  /^(everything|secrets|pods\/(exec|attach)|nodes\/proxy|serviceaccounts\/token|(cluster)?role(binding)?s)\b/;
const MOST_RESOURCES = 3;

const isRbac = ({ apiVersion }: KubeObject): boolean => groupOf(apiVersion) === 'rbac.authorization.k8s.io';

/** A new role is told together with those whom the same plan gives it to. */
export function permissionsAmong(all: Sides[]): (sides: Sides) => string[] {
  const rbac = all.filter(({ after }) => after && isRbac(after));
  const idOf = ({ kind, metadata }: KubeObject): string => `${metadata.namespace ?? ''} ${kind}/${metadata.name}`;
  const roleIdOf = (binding: KubeObject): string => `${binding.metadata.namespace ?? ''} ${roleOf(binding)}`;
  const newRoles = new Set(
    rbac.flatMap((one) => (!one.before && one.after && grantsIn(one).length > 0 ? idOf(one.after) : [])),
  );
  const bindingsOf = groupBy(rbac, ({ after }) => (after?.roleRef ? roleIdOf(after) : []));

  return (sides) => {
    const { after } = sides;
    if (!after) return [];
    if (!isRbac(after)) {
      const privileges = gained(sides, privilegesOf);
      return privileges.length > 0 ? [`its pods get ${listOf(privileges, 8)}`] : [];
    }
    if (after.kind.endsWith('Binding')) {
      const subjects = gained(sides, holdersOf).map((holder) => holder.replace(/.*\n/, ''));
      return subjects.length === 0 || newRoles.has(roleIdOf(after))
        ? []
        : [`gives ${roleOf(after)} to ${listOf(subjects, 20)}`];
    }
    const holders = (newRoles.has(idOf(after)) ? (bindingsOf.get(idOf(after)) ?? []) : []).flatMap((one) =>
      gained(one, subjectsOf),
    );
    const grants = describeGrants(grantsIn(sides));
    return grants ? [`${holders.length > 0 ? `lets ${listOf(distinct(holders), 20)}` : 'may'} ${grants}`] : [];
  };
}

function roleOf(binding: KubeObject): string {
  const name = textAt(binding, 'roleRef', 'name');
  return name ? `${textAt(binding, 'roleRef', 'kind') || 'role'}/${name}` : 'its role';
}

function subjectsOf(binding: KubeObject): string[] {
  return listAt(binding, 'subjects').map((one) => `${textAt(one, 'kind') || 'subject'}/${textAt(one, 'name')}`);
}

/** With another role, every subject gains something. */
function holdersOf(binding: KubeObject): string[] {
  return subjectsOf(binding).map((subject) => `${roleOf(binding)}\n${subject}`);
}

function grantsIn({ before, after }: Sides): GrantedVerb[] {
  const had = grantsOf(before);
  const covers = (old: GrantedVerb, grant: GrantedVerb): boolean =>
    (['verb', 'group', 'resource'] as const).every((part) => old[part] === '*' || old[part] === grant[part]) &&
    (old.name === '' || old.name === grant.name);
  return grantsOf(after).filter((grant) => !had.some((old) => covers(old, grant)));
}

function grantsOf(role: KubeObject | undefined): GrantedVerb[] {
  const texts = (rule: Json, field: string): string[] => listAt(rule, field).map(String);
  const orAll = (values: string[]): string[] => (values.length > 0 ? values : ['']);
  return listAt(role, 'rules').flatMap((rule) =>
    [...texts(rule, 'resources'), ...texts(rule, 'nonResourceURLs')].flatMap((resource) =>
      orAll(texts(rule, 'apiGroups')).flatMap((group) =>
        orAll(texts(rule, 'resourceNames')).flatMap((name) =>
          texts(rule, 'verbs').map((verb) => ({ verb, group, resource, name })),
        ),
      ),
    ),
  );
}

/** Such as `do anything with secrets; read nodes, pods and 12 more`. */
function describeGrants(grants: GrantedVerb[]): string {
  const byResource = groupBy(grants, ({ group, resource, name }) => {
    if (resource === '*') return group === '*' ? 'everything' : `everything in ${group || 'the core API'}`;
    return name ? `${resource} named ${name}` : resource;
  });
  const byAbility = groupBy(byResource, ([, own]) => abilityOf(distinct(own.map(({ verb }) => verb))));
  const phrases = [...byAbility].map(([ability, entries]) => {
    const resources = entries.map(([resource]) => resource);
    const powerful = resources.filter((resource) => POWERFUL.test(resource));
    return `${ability} ${listOf(distinct([...powerful, ...resources]), Math.max(MOST_RESOURCES, powerful.length + 1))}`;
  });
  return phrases.join('; ');
}

function abilityOf(verbs: string[]): string {
  if (verbs.includes('*')) return 'do anything with';
  const others = verbs.filter((verb) => !READS.includes(verb));
  const writes = others.filter((verb) => /^(create|update|patch|delete|deletecollection)$/.test(verb));
  const special = others.filter((verb) => !writes.includes(verb));
  return listOf([...(writes.length > 1 ? ['write'] : writes), ...special]) || 'read';
}

function privilegesOf({ spec }: KubeObject): string[] {
  return mappingsIn(spec, []).flatMap(([path, mapping]) => [
    ...['hostNetwork', 'hostPID', 'hostIPC'].filter((field) => mapping[field] === true),
    ...(mapping.privileged === true ? ['a privileged container'] : []),
    ...(path.at(-1) === 'hostPath' && mapping.path ? [`the node's ${mapping.path}`] : []),
    ...(path.at(-1) === 'capabilities' ? listAt(mapping, 'add').map((name) => `the capability ${name}`) : []),
  ]);
}
