// A plan for Flux or Argo CD, application by application, in any format.
import { distinct, groupBy } from '../base/grouping.js';
import { count } from '../base/wording.js';
import { describeRef } from '../kube/object.js';
import type { Ref, TargetPlan } from '../plan/model.js';
import { shownConsequences } from './consequences.js';
import { tallyOf } from './summary.js';

export interface ShownApplication {
  name: string;
  /** Its changes, then what follows from them, its data and its risks. */
  summary: string;
  grave: boolean;
}

export function nameOfApplication({ application }: { application?: Ref }): string | undefined {
  return application && describeRef(application);
}

/** Those that change, or need a look, and a last word on the rest. */
export function shownApplications(target: TargetPlan): { shown: ShownApplication[]; rest?: string } {
  const { applications = [] } = target;
  const grouped = <T extends { application?: Ref }>(parts: T[] = []): Map<string, T[]> =>
    groupBy(parts, (part) => nameOfApplication(part) ?? []);
  const [changes, consequences, data] = [grouped(target.changes), grouped(target.consequences), grouped(target.data)];
  const risks = grouped(target.findings.filter(({ severity }) => severity === 'risk' || severity === 'blocker'));
  const shown = distinct([...changes.keys(), ...risks.keys(), ...data.keys()])
    .sort()
    .map((name) => {
      const effects = shownConsequences({ ...target, consequences: consequences.get(name) ?? [] });
      const fates = [...groupBy(data.get(name) ?? [], ({ fate }) => fate)].map(
        ([fate, rows]) => `${count(rows.length, 'PVC')}: ${fate}`,
      );
      const codes = distinct(risks.get(name)?.map(({ severity, code }) => `${severity} ${code}`) ?? []);
      const isUnrendered = applications.some(
        ({ object, objects }) => objects === undefined && describeRef(object) === name,
      );
      const parts = [
        tallyOf(changes.get(name) ?? []),
        isUnrendered ? ['not rendered'] : [],
        distinct(effects.map(({ label }) => label.toLowerCase())),
        fates,
        codes,
      ];
      return {
        name,
        summary: parts.flatMap((words) => words.join(', ') || []).join('; '),
        grave: codes.length > 0 || effects.some(({ grave }) => grave),
      };
    });
  const others = applications.filter(({ object }) => !shown.some(({ name }) => name === describeRef(object)));
  const unrendered = others.filter(({ objects }) => objects === undefined).length;
  const tally = [
    others.length > unrendered && `${others.length - unrendered} unchanged`,
    unrendered > 0 && `${unrendered} not rendered`,
  ];
  return {
    shown,
    rest:
      others.length > 0 ? `${shown.length > 0 ? 'Others' : 'All'}: ${tally.filter(Boolean).join(', ')}.` : undefined,
  };
}
