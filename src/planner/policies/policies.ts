import type { DataMaps } from '../data/data-maps.js';
import type { Facts } from '../facts/facts.js';
import type { ObjectPlan } from '../procedure/object-plan.js';
import { recordLeavingJobs } from '../record/leaving-jobs.js';
import { noteOtherData } from '../record/migrations.js';
import { listClaimFates } from './claim-fates.js';
import { checkClaimTemplates } from './claim-templates.js';
import { checkCopiedData } from './copied-data.js';
import { checkCrdLoss } from './crd-loss.js';
import { checkAbandonedRotations, checkDatabasePasswords, checkGeneratedSecrets } from './credentials.js';
import { checkDataLoss, checkStaleOwners, refuseProtectedDeletes } from './data-loss.js';
import { checkDeletedClaims } from './deleted-claims.js';
import { checkEmptiedMembers } from './emptied-members.js';
import { checkEmptiness } from './emptiness.js';
import { checkFormerHome } from './former-home.js';
import { checkFormerSources } from './former-sources.js';
import { warnOfHandEdits } from './hand-edits.js';
import { warnOfHolds } from './holds.js';
import { checkInUse, refuseClaimsOfEndedPods, refuseMountedReplacements } from './in-use.js';
import { checkLastingInlineData, checkPassingData, checkReturnsToInlineData } from './inline-data.js';
import { listLeftCopies } from './left-copies.js';
import { checkRetainedVolumes, warnOfReclaimedVolumes } from './reclaimed-volumes.js';
import { checkReleases } from './releases.js';
import { checkEmptiedServices } from './selectors.js';
import { refuseSharedLosses } from './shared-volumes.js';
import { checkStrandedData } from './stranded-data.js';
import { checkTakenOverData } from './taken-over-data.js';
import { checkUnknownDeletes } from './unknown-deletes.js';
import { checkUnnoticedConfigs } from './unnoticed-configs.js';
import { checkUnrendered } from './unrendered.js';
import { warnOfUnrestoredSecrets } from './unrestored-secrets.js';
import { warnOfUnstableFields } from './unstable-fields.js';
import { checkWriters } from './writers.js';

/** A policy is a function of the facts and the two data maps. A check of one object is called by that object's planner. */
export const POLICIES: ((facts: Facts, maps: DataMaps) => ObjectPlan | Promise<ObjectPlan>)[] = [
  checkDataLoss,
  checkUnknownDeletes,
  checkRetainedVolumes,
  refuseSharedLosses,
  checkDeletedClaims,
  checkEmptiedMembers,
  checkStaleOwners,
  refuseProtectedDeletes,
  checkCrdLoss,
  checkStrandedData,
  checkLastingInlineData,
  checkReturnsToInlineData,
  checkPassingData,
  checkFormerHome,
  listLeftCopies,
  listClaimFates,
  checkTakenOverData,
  checkCopiedData,
  checkGeneratedSecrets,
  checkDatabasePasswords,
  checkAbandonedRotations,
  checkInUse,
  refuseMountedReplacements,
  refuseClaimsOfEndedPods,
  checkWriters,
  checkClaimTemplates,
  checkEmptiness,
  checkEmptiedServices,
  warnOfHandEdits,
  warnOfHolds,
  warnOfReclaimedVolumes,
  warnOfUnstableFields,
  checkUnnoticedConfigs,
  warnOfUnrestoredSecrets,
  checkReleases,
  checkUnrendered,
  checkFormerSources,
  noteOtherData,
  recordLeavingJobs,
];
