/** Names a target, and so its state. */
export interface StateRef {
  namespace: string;
  name: string;
}

/** Marks what gateplan keeps for a target. It is not the owner label, so that state is never taken for a manifest. */
export const STATE_LABEL = 'gateplan/state';

/** Of both the Lease and the head ConfigMap. */
export function stateName(ref: StateRef): string {
  return `gateplan-${ref.name}`;
}
