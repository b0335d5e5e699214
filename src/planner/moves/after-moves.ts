// The cluster and the state as the moves leave them. Later planners see only this, so a moved claim is grown, snapshotted
// or worked on like any other.

import { requestOf } from '../../kube/claims.js';
import { type Claim, isKind, Kinds } from '../../kube/kinds.js';
import { type KubeObject, keyOf, keyOfObject, refOf } from '../../kube/object.js';
import type { Receipt, ReceiptEntry } from '../../plan/model.js';
import type { TargetState } from '../../plan/target-state.js';
import { type ClusterReader, Unreadable } from '../facts/cluster-reader.js';
import { isRefilled, isRemade, type Moves, predecessorOf, type Transfer } from '../facts/move.js';

/** The claim keeps the old one's uid, which marks it as having data. No step goes by the uid of a claim that the plan makes. */
function movedClaim(transfer: Transfer): Claim {
  const { source, to } = transfer;
  const { uid, resourceVersion } = source.claim.metadata;
  const storage = (!isRefilled(transfer) && source.claim.status?.capacity?.storage) || requestOf(to);
  return {
    ...to,
    metadata: { ...to.metadata, uid, resourceVersion },
    status: { phase: 'Bound', capacity: { storage } },
  };
}

export function readerAfter(reader: ClusterReader, transfers: Transfer[]): ClusterReader {
  const remade = transfers.filter(isRemade);
  if (remade.length === 0) return reader;
  const claims = new Map<string, KubeObject | undefined>([
    ...remade.map(({ source }) => [keyOfObject(source.claim), undefined] as const),
    ...remade.map((transfer) => [keyOfObject(transfer.to), movedClaim(transfer)] as const),
  ]);
  const isMoved = (key: string, cluster?: string): boolean => !cluster && claims.has(key);
  return {
    ...reader,
    live: (ref) => (isMoved(keyOf(ref)) ? claims.get(keyOf(ref)) : reader.live(ref)),
    get: async (ref, cluster) => (isMoved(keyOf(ref), cluster) ? claims.get(keyOf(ref)) : reader.get(ref, cluster)),
    async list(kind, namespace, cluster) {
      const found = await reader.list(kind, namespace, cluster);
      if (cluster || !isKind(kind, Kinds.Claim) || found instanceof Unreadable) return found;
      const added = [...claims.values()].flatMap((claim) => claim ?? []);
      return [
        ...found.filter((claim) => !isMoved(keyOfObject(claim))),
        ...added.filter(({ metadata }) => (namespace ?? metadata.namespace) === metadata.namespace),
      ];
    },
    // The server cannot be asked about a claim that it does not have yet.
    dryRun: async (request, cluster) =>
      request.type === 'patch' && isMoved(keyOf(request.ref), cluster) ? undefined : reader.dryRun(request, cluster),
  };
}

/** `undone`: the keys of the Jobs whose work a restore takes back. */
export function stateAfter(state: TargetState, carried: ReceiptEntry[], undone: string[]): TargetState {
  const holds = [...state.holds].filter(([, { object }]) => !isKind(object, Kinds.Claim, Kinds.Volume));
  const receipts = new Map([...state.receipts, ...carried.map(({ key, receipt }) => [key, receipt] as const)]);
  for (const key of undone) receipts.delete(key);
  return { ...state, holds: new Map(holds), receipts };
}

/** What is known of a workload's data holds for the one that takes it over, and for the Jobs that move with it. */
export function carriedReceipts({ receipts }: TargetState, moves: Moves): ReceiptEntry[] {
  return [...moves.byUser].flatMap(([to, { users }]) => {
    const [former, successor] = [predecessorOf(moves, to), users.find(({ key }) => key === to)?.inGit];
    if (!former || !successor) return [];
    const from = keyOfObject(former);
    const moved = (job: string): string => job.replace(`/${refOf(former).namespace}/`, `/${successor.ref.namespace}/`);
    return [...receipts].flatMap(([job, receipt]): ReceiptEntry[] => {
      const images = receipt.stopped?.[from];
      if (!images || receipts.get(moved(job))?.stopped?.[to]) return [];
      const carried: Receipt = {
        ...receipt,
        replicaOf: receipt.replicaOf && moved(receipt.replicaOf),
        stopped: { ...receipt.stopped, [to]: images },
      };
      return [{ type: 'receipt', key: moved(job), receipt: carried }];
    });
  });
}
