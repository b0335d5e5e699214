// Helm's and Argo CD's hooks, as their annotations declare them.
import type { KubeObject } from './object.js';

export const PHASES = ['pre', 'sync', 'post'] as const;
export type Phase = (typeof PHASES)[number];

export interface Hook {
  /** When it runs on a first install, and on a later change. A test, delete or rollback hook has neither. */
  install?: Phase;
  upgrade?: Phase;
  beforeDelete: boolean;
  weight: number;
  /** Helm runs hooks of one weight in order of name, and Argo CD side by side. */
  runsAlone: boolean;
  isDeletedOnSuccess: boolean;
}

export const SYNC_WAVE = 'argocd.argoproj.io/sync-wave';
const ARGO_HOOK = 'argocd.argoproj.io/hook';
const HELM_HOOK = 'helm.sh/hook';
const ARGO_NAMES = { pre: 'presync', sync: 'sync', post: 'postsync' };

export function hookOf({ metadata: { annotations } }: KubeObject): Hook | undefined {
  if (annotations?.[ARGO_HOOK] === undefined && annotations?.[HELM_HOOK] === undefined) return undefined;
  const listAt = (name: string): string[] =>
    String(annotations[name] ?? '')
      .split(',')
      .map((word) => word.trim().toLowerCase());
  const policies = [...listAt(`${ARGO_HOOK}-delete-policy`), ...listAt(`${HELM_HOOK}-delete-policy`)];
  const isDeletedOnSuccess = policies.some((policy) => /^hook-?succeeded$/.test(policy));
  const weight = Number(annotations[`${HELM_HOOK}-weight`] ?? annotations[SYNC_WAVE]) || 0;

  if (ARGO_HOOK in annotations) {
    const phase = PHASES.find((one) => listAt(ARGO_HOOK).includes(ARGO_NAMES[one]));
    return {
      install: phase,
      upgrade: phase,
      beforeDelete: listAt(ARGO_HOOK).includes('predelete'),
      weight,
      runsAlone: false,
      isDeletedOnSuccess,
    };
  }
  const events = listAt(HELM_HOOK);
  // Helm 2 installed CRDs this way. They are ordinary objects.
  if (events.includes('crd-install')) return undefined;
  const phaseOn = (event: string): Phase | undefined => PHASES.find((phase) => events.includes(`${phase}-${event}`));
  return {
    install: phaseOn('install'),
    upgrade: phaseOn('upgrade'),
    beforeDelete: events.includes('pre-delete'),
    weight,
    runsAlone: true,
    isDeletedOnSuccess,
  };
}

/** Whether it is a hook that no install or upgrade applies. */
export function isSkippedHook(object: KubeObject): boolean {
  const hook = hookOf(object);
  return hook !== undefined && !hook.install && !hook.upgrade;
}
