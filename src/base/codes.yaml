# Every code that gateplan prints. `npm run generate` makes the type `Code` and docs/reference/codes.md from this table.
#
# Beside its meaning and the ways on, a code has columns that say where it applies:
#   inStatus     A plan's finding is true of the cluster too, so `status` lists it: as a `fault` or as a `remark`.
#   needsCluster Two commits cannot show the finding, so `plan --base` leaves it out. `to-block`: it is a warning there.
#   saidOnce     A warning or note needs no action, and is quiet once an apply has seen it.
#   folds        Like findings are printed as one. Never for a finding about data or a version.
#   isNote       Reading the sources gives a note, not a warning.
#   toData       Consent to the risk in the config is spent by the apply that finishes under it.

- section: Risks
  intro: >-
    A risk blocks the plan, with exit code 3, until you [allow it](../concepts/planning.md#risks).
  codes:
    data-loss:
      toData: true
      means: >-
        The plan would [destroy data](../concepts/data.md#what-destroys-data), as by deleting a PVC, or would start a
        server on data that a Job has left half done. It is a blocker if git still has an object whose owner the plan
        deletes, if git names an owner that does not exist, or if a volume that would go shares its folder with a PVC
        that stays.
      waysOn: >-
        Undo the change, or do as the finding says. To keep an object that leaves git, first apply `gateplan/keep:
        "true"`. For a scale-down, first apply `whenScaled: Retain`. After a failed Job, [fix the Job or declare it
        done](../how-to/upgrade-postgresql.md#if-the-job-fails). If the data may go, pass `--allow data-loss:Kind/name`.
        For the blocker, remove the `ownerReferences`, or set the shared volume to `Retain`.
    stranded-data:
      toData: true
      means: >-
        A workload would [go on without its data](../concepts/data.md#data-that-is-left-behind), as when a renamed
        StatefulSet gets new, empty volumes. Or a PVC would lose its last user, or a member would start on the PVC of a
        member that has left the database.
      waysOn: >-
        For a rename, [add `gateplan/moved-from`](../how-to/rename-a-statefulset.md). For a member that has left, delete
        its PVC first. Otherwise undo the change, or pass `--allow stranded-data:Kind/name` to leave the data behind.
    credentials:
      toData: true
      means: >-
        The plan would delete or overwrite the only copy of a generated secret. Or it changes a password that [the
        database reads only at its first start](../concepts/data.md#passwords), such as `POSTGRES_PASSWORD`, or starts
        a database on PVCs that another password opens.
      waysOn: >-
        Keep the Secret with `gateplan/keep=true`, or [change the password with a Job](../how-to/change-a-password.md).
        If you have saved the value, or changed it in the database by hand, pass `--allow credentials`.
    in-use:
      means: >-
        The plan would delete a Secret, key, ConfigMap, ServiceAccount or PVC that [a pod or a pod template still
        needs](../concepts/data.md#what-is-still-in-use). Running pods go on, but no new pod would start.
      waysOn: >-
        Keep the object, or change the workload that needs it in the same commit. To delete it anyway, pass `--allow
        in-use`.
    major-upgrade:
      toData: true
      means: >-
        A database would start on data that [its version cannot take over](../concepts/versions.md), as PostgreSQL 17 on
        the data of 16, or MongoDB 8.0 on that of 5.0. Or its new image shows no version, as with `latest`, or gives
        PostgreSQL another C library.
      waysOn: >-
        [Add a Job that upgrades the data](../how-to/upgrade-postgresql.md), or go to the version that the finding names
        first. If the image converts the data by itself, pass `--allow major-upgrade`.
    degraded:
      needsCluster: true
      means: >-
        A ready member of a StatefulSet would [restart while another member is not
        ready](../concepts/rolls.md#the-degraded-risk).
      waysOn: >-
        Bring the unready member back first. If this commit is the cure, pass `--allow degraded`.
    selects-nothing:
      folds: true
      means: >-
        A Service would lose all its endpoints: its selector will match no pod, its pods lose the port that it names, or the order that you declared changes the
        selector before the new pods are ready. If the Service has none today either, this is a warning. In `status`, a
        Service that matches no pod is a fault.
      waysOn: >-
        Compare the selector with the pods' labels, or change the selector in a commit of its own. If the Service is to
        have no pods, pass `--allow selects-nothing:Service/name`.
    unexamined:
      toData: true
      means: >-
        The change touches [something that gateplan could not look into](../concepts/unexamined.md), so the plan cannot say that it is safe.
      waysOn: >-
        Let gateplan see it, as the finding says. Or review it by other means, and pass `--allow unexamined:Kind/name`.
    replace:
      means: >-
        A field cannot change in place, such as a Service's `clusterIP`, so the object would be deleted and created
        again. [Most fields of a workload](../how-to/change-an-immutable-field.md) do not need that.
      waysOn: >-
        Undo the change, or give the object a new name. To accept the gap, pass `--allow replace:Kind/name`.
    takeover:
      needsCluster: true
      folds: true
      means: >-
        Another tool, target or controller owns the object, and would undo gateplan's changes or delete the object.
      waysOn: >-
        [Switch the other owner off](../how-to/take-over-from-helm.md), as the finding says, and pass `--allow
        takeover`.
    empty:
      means: >-
        A source holds no object, and the plan would delete something. That is often a moved or renamed folder.
        `gateplan remove` always has this risk.
      waysOn: >-
        Correct the source's path. If the objects are to go, pass `--allow empty`.
    rerun:
      toData: true
      means: >-
        A [Job](../concepts/jobs.md) failed and has not been edited since, or nothing shows how the Job ended.
      waysOn: >-
        Fix the Job in git, and it runs again. To run it again as it is, pass `--allow rerun:Job/NAME`. If its work is
        done, annotate the Job `gateplan/done: "true"`.
    repair:
      needsCluster: true
      toData: true
      means: >-
        A CloudNativePG Cluster [never started](../concepts/operators.md#the-bootstrap-wedge), and gateplan would delete
        it and create it again, with new passwords and certificates.
      waysOn: >-
        Upgrade the operator to 1.28.4, 1.29.2 or 1.30.0, which heals the Cluster and deletes nothing. Or pass `--allow
        repair`, and also `--allow data-loss` if a PVC is bound.

- section: Blockers
  intro: >-
    A blocker stops the plan with exit code 3, and cannot be allowed.
  codes:
    invalid-object:
      folds: true
      means: >-
        The API server, or a CRD in the same plan, refuses the object. The finding quotes the reason.
      waysOn: >-
        Correct the manifest at the file and line that the finding names.
    missing-namespace:
      needsCluster: true
      folds: true
      means: >-
        The object's namespace is in neither git nor the cluster.
      waysOn: >-
        Add a Namespace to the sources, or correct the name.
    unknown-reference:
      needsCluster: true
      means: >-
        An annotation such as `gateplan/after`, or a KubeBlocks OpsRequest, names an object that does not exist.
      waysOn: >-
        Check the kind, name and namespace, or remove the reference.
    shared-object:
      folds: true
      means: >-
        Two targets of one plan have the same object, in the same cluster.
      waysOn: >-
        Keep the object in only one target, or give each target its own `context` or `namespace`.
    cycle:
      means: >-
        Objects [wait for each other](../concepts/planning.md#ordering) in a circle, as when A has `gateplan/after: B`
        and B has `gateplan/after: A`.
      waysOn: >-
        Remove one of the annotations on the path that the finding shows, or split the change into two commits.
    terminating:
      needsCluster: true
      inStatus: fault
      means: >-
        The object is being deleted, and is a PVC, volume, namespace, CRD or Job. For other kinds this is a warning, and
        the object is created again once it is gone, unless an operator refuses the delete. A member's [PVC that is
        being deleted](../concepts/data.md#a-pvc-that-is-being-deleted) is a warning while its pod is left alone, and a
        fault in `status`.
      waysOn: >-
        For a PVC or a volume, run the commands in the finding, which save its data. Otherwise save what you need from
        the object, let the deletion finish, and plan again.
    unreadable:
      needsCluster: true
      inStatus: fault
      means: >-
        A safeguard needs something that your credentials cannot read, such as PersistentVolumes for a move. If no
        safeguard rests on it, this is a warning.
      waysOn: >-
        [Grant the permission](../how-to/limit-permissions.md), or plan with other credentials.
    missing-need:
      needsCluster: true
      means: >-
        A pod [names a PVC, ConfigMap, Secret, key or
        ServiceAccount](../concepts/planning.md#pods-that-would-be-refused) that neither git nor the cluster has, or a
        move names a missing StorageClass, or a hook needs what its release brings only after it. If the old pods keep serving, this is a warning. `status` reports it too.
      waysOn: >-
        Add the object to git, or correct the name. If something else creates the object, apply that first, in its own
        commit.
    pod-refused:
      needsCluster: true
      folds: true
      means: >-
        The cluster [would refuse a new pod](../concepts/planning.md#pods-that-would-be-refused), as under Pod Security
        or a quota. If the old pods keep serving, this is a warning. Or two disruption budgets cover a pod that a roll must evict.
      waysOn: >-
        Change the pod template, or the rule that refuses it. If the pod is the one that copies a volume, set
        `copyImage`.
    shrink:
      means: >-
        Git asks for a smaller volume than the PVC has, and a volume cannot shrink.
      waysOn: >-
        Set the size back, or [copy the data to a smaller volume](../how-to/change-a-storage-class.md).
    class-cannot-expand:
      needsCluster: true
      means: >-
        A PVC is to grow, but its StorageClass lacks `allowVolumeExpansion`, or the PVC has no class.
      waysOn: >-
        If the driver can expand volumes, set that field, in the same commit if you like. Otherwise [copy the data to a
        larger volume](../how-to/change-a-storage-class.md).
    claim-unbound:
      needsCluster: true
      means: >-
        A PVC is to grow, but has no volume yet.
      waysOn: >-
        Wait until the PVC is bound. Or delete the PVC, which holds no data.
    quota:
      needsCluster: true
      means: >-
        Larger or additional PVCs would exceed a ResourceQuota.
      waysOn: >-
        Raise the quota to what the finding says, in the same commit if you like.
    rollout-under-way:
      means: >-
        A StatefulSet has to be recreated, but some of its pods are on an older template, as under a `partition`. Or
        every pod must restart, and a partition keeps some from that.
      waysOn: >-
        Finish the rollout in a commit that leaves the immutable fields alone, or set the partition to 0.
    claims-differ:
      inStatus: fault
      means: >-
        A volumeClaimTemplate gets a class or access mode that [the existing PVCs cannot
        take](../concepts/data.md#pvcs-that-differ-from-their-template), so no data would move. If the PVCs differed
        before this commit, this is a warning, which `status` reports too.
      waysOn: >-
        Undo the change, or [add `gateplan/move-data: copy`](../how-to/change-a-storage-class.md).
    claim-mounted:
      means: >-
        A PVC would be replaced while a pod mounts it, or destroyed while a finished pod still names it. The PVC would
        hang in `Terminating`.
      waysOn: >-
        Undo the change. Only if the data may go, scale the PVC's users to 0 in an earlier commit. For a finished pod,
        take its Job out of git, or delete the pod.
    claim-shared:
      means: >-
        A workload is to be stopped for a Job or a move, but another pod, workload or CronJob also mounts its PVCs.
      waysOn: >-
        Add the other workload to the Job's `gateplan/while-stopped`, suspend the CronJob, or stop the pod.
    claim-taken:
      needsCluster: true
      inStatus: fault
      means: >-
        A volume is to move to a PVC whose name is taken, as after someone scaled the workload up in the middle of a
        move.
      waysOn: >-
        Scale the user of the PVC that has the name to 0, save what it has written, and delete that PVC. If no move has
        begun, you can instead remove `gateplan/moved-from`.
    cannot-move:
      means: >-
        A [rename, copy, rebuild or restore](../concepts/moves.md#what-blocks-a-move) cannot work as git describes it.
        For example, git still has the old StatefulSet, or a restore shares its commit with a Job.
      waysOn: >-
        Do as the finding says. Often that is to split the change into two commits.
    no-snapshot:
      needsCluster: true
      means: >-
        A command or `gateplan/restore-from` names a [restore point](../how-to/restore-a-snapshot.md) that does not
        exist or is not ready, or the workload has no PVC to take one of. As a warning or a note: `gateplan/snapshot`
        takes no snapshot for this change, and the finding says why.
      waysOn: >-
        Use a name that `gateplan snapshot list` shows. A note needs no action.
    no-snapshots:
      needsCluster: true
      means: >-
        `gateplan/snapshot` needs VolumeSnapshots, and this cluster has none, the PVC's driver has no such class, or the database's data is on no PVC.
      waysOn: >-
        Install your storage driver's snapshot controller. Or remove the annotation, and run `gateplan snapshot take`
        before the change, which copies the volumes.
    snapshot-exists:
      needsCluster: true
      means: >-
        A restore point with the name that the plan needs is left from an earlier time, and may lack recent writes.
      waysOn: >-
        Run `gateplan snapshot discard NAME`, or choose another name for the restore point or for its Job.
    jobs-unordered:
      means: >-
        Several while-stopped Jobs work on one workload's data, and nothing says which goes first.
      waysOn: >-
        Annotate the later Job with `gateplan/after: Job/EARLIER`.
    no-runs:
      means: >-
        A Job would run no pod, and that is no success. It has `completions: 0` or `parallelism: 0`, or it is to run for
        each replica and no PVC exists. Or git keeps it suspended, although it is a hook or `gateplan/after` names it.
        For a plain Job with `completions: 0`, this is a warning, and the apply fails at that Job's gate.
      waysOn: >-
        Correct the Job, or remove it. If its work is done, annotate it `gateplan/done: "true"`.
    paused:
      means: >-
        A Deployment is to be stopped for a Job, but its rollouts are paused. It would start again on its old template.
      waysOn: >-
        Run `kubectl rollout resume` on the Deployment, or remove `spec.paused` from git.
    job-running:
      needsCluster: true
      means: >-
        A while-stopped Job was edited while it is still running on the data.
      waysOn: >-
        Wait until the Job has ended, and plan again.
    cannot-decommission:
      means: >-
        A member would leave [without its `before-scale-down` Job](../concepts/rolls.md#scale-downs), because an
        unfinished apply has left the StatefulSet stopped or deleted, the commit also renames it, or the member is not
        among the highest ordinals.
      waysOn: >-
        Keep the member in this commit, and scale down in the next.
    hold-lost:
      needsCluster: true
      inStatus: fault
      means: >-
        An apply stopped a workload, and the record of that was lost with [the target's
        state](../concepts/state.md#what-is-stored). Git has no replica count to start it with. If git has one, this is
        a warning.
      waysOn: >-
        Set `spec.replicas` in git.
    held-removed:
      needsCluster: true
      means: >-
        An apply did not finish, and this plan would drop what that apply left: a StatefulSet in the middle of being
        recreated, or a paused application.
      waysOn: >-
        Put the object or the source back in git, and apply. Remove it in a later commit.
    secret-moved:
      means: >-
        A StatefulSet must be recreated as it is, but git does not have one of its secret values: the same commit takes
        a decrypted value out, or someone has set a password in the live object.
      waysOn: >-
        For a decrypted value, apply the change of the immutable field first, and the other change after that. For a
        live password, first move it to a Secret.
    delete-refused:
      means: >-
        An operator [would not let its object be deleted](../concepts/operators.md#deleting), as KubeBlocks under
        `DoNotTerminate`.
      waysOn: >-
        Put the object back in git. Lift the protection in one commit, and delete the object in the next.
    grow-by-hand:
      means: >-
        Git asks an operator for larger volumes, and the operator's profile says that it does not grow PVCs.
      waysOn: >-
        Do as the finding says. For CloudNativePG, set `resizeInUseVolumes: true`, or recreate the instances one at a
        time.
    downgrade:
      means: >-
        A CloudNativePG Cluster would get an older major version than its data has.
      waysOn: >-
        Stay on the current version, or restore an older backup into a new Cluster.
    upgrade-preflight:
      means: >-
        A CloudNativePG Cluster [cannot be upgraded now](../concepts/operators.md#major-upgrades), as when it is
        unhealthy or its operator is too old.
      waysOn: >-
        Remove the cause that the finding names, and plan again.
    upgrade-under-way:
      needsCluster: true
      means: >-
        A CloudNativePG upgrade is running, and this plan would go back to the old image.
      waysOn: >-
        Let the upgrade end. The image can be reverted only if the upgrade Job fails.
    ops-failed:
      needsCluster: true
      means: >-
        A KubeBlocks OpsRequest has failed, and an OpsRequest cannot run twice.
      waysOn: >-
        Give the OpsRequest a new name, or remove it from git.
    ops-drift:
      means: >-
        A KubeBlocks OpsRequest would resize a Cluster that git also describes, so the next apply would set the size
        back.
      waysOn: >-
        Remove the OpsRequest, and raise the size in the Cluster's manifest.
    reconciler-first:
      needsCluster: to-block
      means: >-
        The change needs gateplan's steps first, but Flux or Argo CD would apply it as soon as it is merged.
      waysOn: >-
        For Flux, [use `deployBranch`, or suspend before the merge](../how-to/use-with-flux.md#let-gateplan-go-first).
        For Argo CD, first take automated sync, `Force` and `Replace` off the Application.
    remediation:
      means: >-
        A HelmRelease's data changes, and after a failed upgrade Flux would roll the release back or uninstall it.
      waysOn: >-
        Set `spec.upgrade.strategy.name: RetryOnFailure`, or take the upgrade retries off.
    reconciler-runs-job:
      means: >-
        Flux or Argo CD would create a Job that only gateplan may run, beside the running database.
      waysOn: >-
        [Hide the Job from the reconciler](../concepts/flux-and-argo-cd.md#jobs) with an annotation.
    cannot-pause:
      means: >-
        The change needs gateplan's steps, but gateplan [cannot pause the
        application](../concepts/flux-and-argo-cd.md#limits) for them, as when git says `suspend: false`.
      waysOn: >-
        Remove the cause in a commit of its own, as the finding says.
    broken-invariant:
      means: >-
        The finished plan breaks one of gateplan's own safety rules. Either the plan file was edited, or this is a bug.
      waysOn: >-
        Make a new plan. If that plan has the finding too, please report it.

- section: Warnings and notes
  intro: >-
    These do not stop a plan.
  codes:
    uncommitted:
      means: >-
        The plan is of a commit, and leaves out edits that you have on disk.
      waysOn: >-
        Commit the edits, or plan the files on disk with `--worktree`.
    not-a-manifest:
      saidOnce: true
      folds: true
      isNote: true
      means: >-
        A YAML or JSON file in a source holds no Kubernetes object, and was skipped.
      waysOn: >-
        If the file is meant as a manifest, add its `apiVersion`, `kind` and `metadata`. Otherwise do nothing.
    duplicate-key:
      folds: true
      means: >-
        A key appears twice in a mapping, and the last one counts. At an object's top level this is an error, because a
        `---` is probably missing.
      waysOn: >-
        Remove one of the keys, or put `---` between the two objects.
    empty-source:
      means: >-
        A source holds no object.
      waysOn: >-
        Check the source's path, or remove the source.
    hook-not-applied:
      saidOnce: true
      folds: true
      isNote: true
      means: >-
        The object is [a hook that no apply runs](../concepts/rendering.md#hooks), such as a chart's test.
      waysOn: >-
        None is needed.
    unstable-render:
      saidOnce: true
      folds: true
      means: >-
        A chart [makes up a value](../concepts/rendering.md#generated-values) at every render, such as a password.
        gateplan sets the value once, and then keeps the live one.
      waysOn: >-
        None is needed. To choose or change the value, give it in the chart's values.
    fetching:
      means: >-
        gateplan is about to [reach a host](../concepts/rendering.md#what-is-fetched) that the repository names, for a
        chart or a base.
      waysOn: >-
        None is needed, if you trust that host.
    server-warning:
      needsCluster: true
      saidOnce: true
      folds: true
      means: >-
        The API server warned during the dry run, as it does for a deprecated field.
      waysOn: >-
        Read the warning, and update the manifest if it applies.
    webhook-unavailable:
      needsCluster: true
      folds: true
      means: >-
        An admission webhook did not answer the dry run, so the object has not been checked.
      waysOn: >-
        The object is checked when it is applied. If the webhook should be up, look at its pods.
    ignored:
      saidOnce: true
      folds: true
      means: >-
        Another tool's [annotation](other-tools.md#other-tools-marks) says to leave the object alone, so gateplan never
        applies it.
      waysOn: >-
        To have the object applied, remove that annotation.
    create-only:
      saidOnce: true
      folds: true
      means: >-
        The object differs from git, but [an annotation](other-tools.md#other-tools-marks) says to create it and never
        update it.
      waysOn: >-
        To have the object updated, remove that annotation.
    hand-edit:
      needsCluster: true
      inStatus: remark
      folds: true
      means: >-
        Someone added a field to the live object that git does not have. An apply leaves that field in place.
      waysOn: >-
        Add the field to git, or remove it by hand.
    unhealthy:
      needsCluster: true
      folds: true
      means: >-
        The object matches git, but is not ready.
      waysOn: >-
        Run `gateplan status` for the cause.
    gate-owed:
      needsCluster: true
      folds: true
      means: >-
        An earlier apply ended before the object became ready, so this plan waits for the object again.
      waysOn: >-
        Apply. If the object cannot become ready, fix it in git.
    held:
      needsCluster: true
      inStatus: fault
      means: >-
        An earlier apply stopped, paused or deleted the object, and did not finish. The object stays that way until an
        apply finishes.
      waysOn: >-
        [Apply again](../how-to/recover-an-apply.md). Do not start or resume the object by hand.
    left-stopped:
      needsCluster: true
      means: >-
        An object leaves git while an unfinished apply has it stopped. gateplan leaves the object as it is.
      waysOn: >-
        If the object should run, put it back in git and apply first.
    config-unnoticed:
      folds: true
      means: >-
        A ConfigMap or Secret changes, and [the pods that read it are not
        restarted](../concepts/planning.md#changed-configuration).
      waysOn: >-
        To have them restarted, annotate the workload `gateplan/restart-on-change: "true"`. Beside Flux or Argo CD, that
        has no effect: put a checksum in the pod template.
    pods-not-restarted:
      folds: true
      means: >-
        The pod template changes, but the pods keep the old one, because the workload is paused or has the `OnDelete`
        strategy.
      waysOn: >-
        Resume the workload, or delete the pods yourself. For a StatefulSet, `gateplan/roll: one-by-one` has gateplan
        replace them.
    still-needed:
      inStatus: remark
      means: >-
        A ConfigMap or Secret with a hash in its name has left git, and stays while a pod may need it.
      waysOn: >-
        None is needed. A later apply deletes the object.
    volume-reclaimed:
      means: >-
        A PVC is deleted, and its PersistentVolume goes with it. Git still has the PersistentVolume, so the next apply
        would create it again for a disk that is gone.
      waysOn: >-
        Take the PersistentVolume out of git too. To keep the disk, first apply `persistentVolumeReclaimPolicy: Retain`.
    resize-stuck:
      needsCluster: true
      inStatus: fault
      means: >-
        A PVC still asks for [a size that its driver
        refused](../how-to/grow-a-volume.md#the-driver-cannot-meet-the-size), and Kubernetes does not let the request go
        back to the old size. For a PVC that git describes by itself, this is the blocker `shrink`.
      waysOn: >-
        Ask for a little more than the volume has.
    restart-needed:
      means: >-
        A PVC with `gateplan/resize: offline` gets its larger file system only when its pod next starts.
      waysOn: >-
        Restart the pod when it suits you.
    copy-image:
      means: >-
        Your own `copyImage` copies the data, and [may not keep extended attributes](../concepts/moves.md#the-copy).
      waysOn: >-
        If the data has extended attributes or ACLs, use an image with GNU coreutils.
    restored:
      saidOnce: true
      means: >-
        `gateplan/restore-from` has done its work, and does nothing now. Or, in `status`: `gateplan snapshot restore`
        has taken a workload back, and git has not been applied since.
      waysOn: >-
        Remove the annotation. After the command, take out of git what must not come back, and apply.
    leftover-claims:
      needsCluster: true
      means: >-
        A per-replica Job does not run on the PVCs that a scale-down left. A later scale-up would find old data there.
      waysOn: >-
        Delete those PVCs, or raise the replica count in the same commit.
    two-writers:
      means: >-
        [Two pods would write to one volume](../concepts/data.md#two-writers-on-one-volume), as in a Deployment's
        rolling update.
      waysOn: >-
        Set `strategy: {type: Recreate}`, keep to one replica, or give each pod its own PVC.
    upgrade-chores:
      means: >-
        The version change is allowed, but the database's makers ask for [something before or after
        it](../concepts/versions.md#the-rules). gateplan does not do that, and cannot see whether you have.
      waysOn: >-
        Do what the finding lists, such as raising MongoDB's `featureCompatibilityVersion`.
    no-single-primary:
      needsCluster: true
      means: >-
        No pod, or more than one pod, has the label that `gateplan/primary` names. A roll waits until exactly one has, unless
        its commit is the first to name the label.
      waysOn: >-
        Compare the annotation with `kubectl get pods --show-labels`.
    autoscaled-members:
      means: >-
        An autoscaler scales a StatefulSet that has a `before-scale-down` Job, and takes members away without that Job.
        To add such an autoscaler is the `data-loss` risk.
      waysOn: >-
        Remove the autoscaler, and set the count in git.
    unused-allow:
      needsCluster: true
      inStatus: remark
      means: >-
        The `allow` list in `gateplan.yaml` has an entry that this plan does not need. An entry for a risk to data is
        [spent](../concepts/planning.md#risks) by the next apply. Any other would let a later change through unasked.
      waysOn: >-
        Remove the entry.
    job-already-ran:
      saidOnce: true
      means: >-
        A Job has already run, and does not run again, even though it was edited or has come back to git. This is a blocker if a per-replica Job
        succeeded on some members in an attempt that was given up.
      waysOn: >-
        To run the Job again, give it a new name.
    job-declared:
      means: >-
        A Job has `gateplan/done: "true"`, so gateplan records it as done, and does not run it.
      waysOn: >-
        None is needed.
    job-skipped:
      means: >-
        A while-stopped Job is part of a first install, which has no data to work on. The Job is recorded as skipped,
        and will never run. Or an install hook is left out, because its release starts on data.
      waysOn: >-
        For a hook that is needed, and is safe on data: make it an upgrade hook too.
    job-undone:
      needsCluster: true
      means: >-
        A restore takes the data back to before a Job, which is therefore due again. This is a warning, and the Job is not
        due, if the snapshot does not record its Jobs, or if the Job also uses data that stays as it is.
      waysOn: >-
        To keep a Job from running, take it out of git. To run one that is not due, give it a new name.
    wedged:
      needsCluster: true
      means: >-
        A CloudNativePG Cluster [never started](../concepts/operators.md#the-bootstrap-wedge), and gateplan will not
        repair it, because the Cluster may hold data.
      waysOn: >-
        Upgrade the operator to 1.28.4, 1.29.2 or 1.30.0. Never delete the PVC alone.
    sizes-unknown:
      means: >-
        An operator's manifest does not say how large its PVCs should be, so gateplan does not check them.
      waysOn: >-
        Give each volume a size and a count in the manifest.
    no-cluster:
      means: >-
        The plan compares two commits, and has seen no cluster. It cannot be applied.
      waysOn: >-
        For a plan that you can apply, leave out `--base`, or give the Action a kubeconfig.
    rollback:
      means: >-
        This plan goes back to an earlier commit, but git still has the change. The next apply would bring the change
        back.
      waysOn: >-
        Revert or fix the change in git too.

- section: Beside Flux and Argo CD
  intro: >-
    These are warnings and notes, unless the entry says otherwise.
  codes:
    unrendered:
      means: >-
        gateplan [cannot render an application](../concepts/unexamined.md#applications) that is new, or that the change does
        not touch. If the change breaks an application that rendered before, this is a blocker.
      waysOn: >-
        Remove the cause that the finding names, such as a missing file or registry login. `--full` has each application's cause.
    not-decrypted:
      folds: true
      isNote: true
      means: >-
        SOPS has no key for an object, so gateplan does not see a change of its values. If gateplan's own steps need the
        object, this is a blocker.
      waysOn: >-
        Give gateplan a key, or deploy the object first, in a commit of its own.
    unset-variable:
      folds: true
      means: >-
        A Kustomization uses a variable that nothing sets. From kustomize-controller 1.9, that is an error in Flux.
      waysOn: >-
        Set the variable, give it a default, or write `$$` for a dollar sign that you mean.
    cluster-variable:
      folds: true
      isNote: true
      means: >-
        Only the cluster has a Kustomization's variable, and this plan has seen no cluster. The variable is shown as it
        is written.
      waysOn: >-
        To see the value, plan against the cluster.
    left-in-cluster:
      inStatus: remark
      folds: true
      means: >-
        An object has left git, and its reconciler does not prune it.
      waysOn: >-
        If the object should go, delete it by hand.
    drift-left:
      needsCluster: true
      inStatus: fault
      means: >-
        The cluster differs from a chart, but Helm already has this chart version and these values, so Flux will not
        upgrade.
      waysOn: >-
        If you changed the chart, raise its version. To have edits in the cluster undone, set `driftDetection.mode:
        enabled`.
    reconciler-fails:
      means: >-
        An immutable field changes, and the reconciler does not replace objects, so it would fail on this one.
      waysOn: >-
        Give the object a new name, or delete it by hand after the merge.
    suspended:
      needsCluster: true
      inStatus: remark
      means: >-
        The Kustomization or HelmRelease is suspended, so Flux applies nothing of it.
      waysOn: >-
        Run `flux resume` when you are ready.
    manual-sync:
      means: >-
        The Application has no automated sync, so `apply` waits until someone syncs it.
      waysOn: >-
        Sync the Application in Argo CD.
    other-branch:
      needsCluster: true
      inStatus: remark
      means: >-
        The target has a `deployBranch`, but Flux follows another branch, and so does not wait for gateplan.
      waysOn: >-
        Once an apply has created the branch, set `spec.ref.branch` on the GitRepository.
    hook-runs-twice:
      means: >-
        A hook must come before gateplan's steps, so gateplan runs it. The reconciler then runs the hook again.
      waysOn: >-
        Make sure that the hook is safe to run twice.

- section: From `status`
  intro: >-
    `claims-unused`, `volume-kept` and `left-git` are only notes. The others make `status` exit with 5, and so do
    `held`, `hold-lost`, `terminating`, `unreadable`, `claims-differ`, `claim-taken`, `missing-need`, `resize-stuck` and
    `drift-left`.
  codes:
    missing:
      means: >-
        Git has the object, and the cluster does not.
      waysOn: >-
        Run `gateplan apply`.
    drift:
      means: >-
        The object differs from git. The finding names the fields, and who set them. In the Action, a scheduled run
        reports this for a whole target.
      waysOn: >-
        Apply, to make the object as git says. If the cluster is right, change git.
    not-ready:
      means: >-
        The object is not ready, or a Job's last run failed.
      waysOn: >-
        Read the events and the log that `status` shows.
    claims-lag:
      means: >-
        Some PVCs are smaller than their template.
      waysOn: >-
        Run `gateplan apply`, which [grows them](../how-to/grow-a-volume.md).
    claims-unused:
      means: >-
        PVCs with data belong to no running member, as after a scale-down.
      waysOn: >-
        Keep the PVCs for a later scale-up, or delete them.
    volume-kept:
      means: >-
        A copy, a rebuild or a restore has left its old volume, which nothing uses. Or a volume was
        [spared](../concepts/moves.md#volumes-that-share-a-folder), because it may have another's data.
      waysOn: >-
        When you no longer need the volume, [discard it](../how-to/change-a-storage-class.md#discard-the-old-volume)
        with the command in the finding.
    old-pods:
      means: >-
        A workload with the `OnDelete` strategy has pods of an earlier template.
      waysOn: >-
        Delete the pods one at a time. For a StatefulSet, add `gateplan/roll: one-by-one` and apply.
    left-git:
      means: >-
        The object has left git, and is still in the cluster.
      waysOn: >-
        Apply, or wait for the reconciler. To keep the object, put it back in git.
    unfinished-apply:
      means: >-
        The last apply failed or was stopped.
      waysOn: >-
        [Resume it, or commit a fix](../how-to/recover-an-apply.md).

- section: Errors
  intro: >-
    An error stops the command. The exit code is 1, unless the entry names another.
  codes:
    usage:
      means: >-
        The flags or arguments do not fit together.
      waysOn: >-
        Add `--help` to the command.
    invalid-allow:
      means: >-
        A value of `--allow` or `allow` is not a risk.
      waysOn: >-
        Write `RISK`, `RISK:Kind/name` or `RISK:namespace/Kind/name`.
    invalid-only:
      means: >-
        `--only` names no object of the sources, or is used with several targets, `--base`, Flux or Argo CD.
      waysOn: >-
        Write `Kind/name` as a plan shows it, and choose one target with `--target`.
    config-missing:
      means: >-
        There is no `gateplan.yaml`, and no `-f`.
      waysOn: >-
        Run `gateplan init` and commit the file, or pass `-f PATH --name NAME`.
    invalid-config:
      means: >-
        `gateplan.yaml` has a fault, at the line that the error names.
      waysOn: >-
        Correct it by [the reference](config.md).
    config-too-new:
      means: >-
        `gateplan.yaml` has a `version` that this gateplan does not know.
      waysOn: >-
        Update gateplan.
    annotate-unmatched:
      means: >-
        An entry of `annotate` names no object of the target. If the entry names an object that this plan deletes, this
        is a warning.
      waysOn: >-
        Write the object as a plan shows it, or remove the entry.
    not-a-repository:
      means: >-
        The folder is not in a git repository.
      waysOn: >-
        Name a repository with `--repo`, or read the files on disk with `--worktree`.
    no-commits:
      means: >-
        The branch has no commit yet.
      waysOn: >-
        Commit the manifests, or use `--worktree`.
    bad-ref:
      means: >-
        There is no such branch, tag or commit.
      waysOn: >-
        Check the spelling, or run `git fetch`.
    shallow-clone:
      means: >-
        The commit is not in this shallow clone.
      waysOn: >-
        Run `git fetch --unshallow`. With actions/checkout, set `fetch-depth: 0`.
    git-needed:
      means: >-
        The repository has [a format that only the git program reads](../concepts/sources.md#git).
      waysOn: >-
        Install git, or use `--worktree`.
    git-failed:
      means: >-
        The git program cannot read the repository.
      waysOn: >-
        Run `git fsck` there. A partial clone must be able to reach its remote.
    clone-failed:
      means: >-
        The URL of `--repo` cannot be cloned.
      waysOn: >-
        Check the URL. For a private repository, set `GATEPLAN_GIT_TOKEN`.
    source-missing:
      means: >-
        A source's path does not exist in the commit, or `init` found no manifests.
      waysOn: >-
        Check the path, and commit the files. For `init`, name the folder with `-f`.
    source-unreadable:
      means: >-
        A file cannot be read, as with a Git LFS pointer, a submodule that has not been fetched, or a circle of links.
      waysOn: >-
        Run the command that the error names.
    source-limit:
      means: >-
        A file or a target is over [a limit](../concepts/sources.md#limits).
      waysOn: >-
        Split the file or the target.
    outside-repository:
      means: >-
        A path or a link leads out of the repository.
      waysOn: >-
        Keep the files in the repository, and name them by relative paths.
    invalid-encoding:
      means: >-
        A file is neither UTF-8 text, nor UTF-16 with a byte order mark.
      waysOn: >-
        Save the file as UTF-8.
    invalid-yaml:
      means: >-
        A file is not valid YAML or JSON.
      waysOn: >-
        Correct the line that the error names.
    invalid-manifest:
      means: >-
        A document is not a Kubernetes object, as when it has no `kind` or no name.
      waysOn: >-
        Correct the line that the error names.
    invalid-annotation:
      means: >-
        One of gateplan's annotations is misspelt, is on the wrong kind, or has a value that means nothing there. For a
        template Job or a per-replica Job, this can be a blocker.
      waysOn: >-
        Correct it by [the reference](annotations.md).
    duplicate-object:
      means: >-
        The sources define one object twice. If two applications of a reconciler make the same object, this is a
        warning. If a run of a Job would have another Job's name, it is a blocker.
      waysOn: >-
        Remove or rename one of the two.
    unknown-kind:
      means: >-
        The cluster has no such kind, and no CRD in the target defines it.
      waysOn: >-
        Check `apiVersion` and `kind`, or add the CRD to the sources.
    api-unavailable:
      means: >-
        An API is registered in the cluster, and does not answer.
      waysOn: >-
        Find the APIService that is down with `kubectl get apiservices`.
    needs-rendering:
      means: >-
        A source has a chart, a kustomization or an encrypted object where gateplan expects plain manifests.
      waysOn: >-
        Name a chart as [a `helm` source](../concepts/rendering.md), and name a kustomization's file
        `kustomization.yaml`.
    program-missing:
      means: >-
        A source needs `helm`, `kustomize`, `sops` or `flux`, which is not on your `PATH`.
      waysOn: >-
        Install the program.
    render-failed:
      means: >-
        Helm, kustomize or SOPS failed. gateplan shows their message with secret values masked.
      waysOn: >-
        For the whole message, run the program yourself, as the error says.
    invalid-kustomization:
      means: >-
        A kustomization cannot [render the same every time](../concepts/rendering.md#kustomize), as with a remote base
        that has no fixed version, or it leads out of the repository.
      waysOn: >-
        Pin the base to a tag or a commit, or copy it into the repository.
    invalid-chart:
      means: >-
        A chart's dependency is not pinned or does not match `Chart.lock`, or its values schema refers to another file.
      waysOn: >-
        Run `helm dependency update` and commit the result, or do as the error says.
    unstable-name:
      means: >-
        A chart gives an object another name at every render, so a later plan could not find the object.
      waysOn: >-
        Give the object a fixed name.
    fetch-failed:
      means: >-
        A remote base, a chart or another repository cannot be fetched.
      waysOn: >-
        Check the address and the version, and log in to a private registry.
    pin-changed:
      means: >-
        A remote base or a chart no longer has the content that was planned. Exit code 4.
      waysOn: >-
        Plan again, and review the new plan.
    cannot-push:
      means: >-
        The `deployBranch` cannot be moved: the token may not push, or the commit does not come after the branch.
      waysOn: >-
        Set `GATEPLAN_GIT_TOKEN`, and use a clone with the whole history. To go back, apply a revert.
    no-kubeconfig:
      means: >-
        Nothing says [which cluster to use](clusters.md#which-cluster).
      waysOn: >-
        Pass `--kubeconfig`, set `KUBECONFIG`, or put a file at `~/.kube/config`.
    bad-kubeconfig:
      means: >-
        The kubeconfig is damaged, or names a file that cannot be read.
      waysOn: >-
        Correct the kubeconfig, or get a fresh one.
    unknown-context:
      means: >-
        The kubeconfig has no context of that name, or no current context.
      waysOn: >-
        Choose one with `--context`, or with `context` in `gateplan.yaml`.
    bad-proxy:
      means: >-
        A [proxy setting](clusters.md#proxies) is not an address.
      waysOn: >-
        Write `http://HOST:PORT`, `https://HOST:PORT` or `socks5://HOST:PORT`.
    cluster-unreachable:
      means: >-
        Nothing answers at the cluster's address, or what answers is not Kubernetes 1.30 or later.
      waysOn: >-
        Check the context, and any VPN or proxy that the cluster needs.
    cluster-tls:
      means: >-
        The cluster's certificate is not trusted.
      waysOn: >-
        Check `server` and `certificate-authority` in the kubeconfig. If the cluster was rebuilt, get a fresh
        kubeconfig.
    credential-plugin:
      means: >-
        The kubeconfig's `exec` plugin is missing, or failed.
      waysOn: >-
        Install the plugin, or sign in with your provider again.
    unauthorized:
      means: >-
        The cluster did not accept your credentials.
      waysOn: >-
        Sign in again, or get a fresh kubeconfig.
    forbidden:
      means: >-
        Your credentials may not make a request that the command needs.
      waysOn: >-
        [Grant the permission](../how-to/limit-permissions.md), or use other credentials.
    missing-permissions:
      means: >-
        Your credentials may not make every write of the plan. Nothing was written.
      waysOn: >-
        [Grant the permissions](../how-to/limit-permissions.md) that the error lists, or apply with other credentials.
    api-error:
      means: >-
        The API server answered a request with an error. gateplan assumes nothing about what it could not read.
      waysOn: >-
        Try again once the server answers.
    plan-unreadable:
      means: >-
        The plan file cannot be opened.
      waysOn: >-
        Name a file that `gateplan plan --out` saved.
    plan-unwritable:
      means: >-
        The plan cannot be saved.
      waysOn: >-
        Give `--out` a file in a folder that you can write to.
    plan-truncated:
      means: >-
        The plan file is empty or incomplete.
      waysOn: >-
        Copy the file again, or make a new plan.
    not-a-plan:
      means: >-
        The file is not a gateplan plan.
      waysOn: >-
        To name manifests, use `-f PATH --name NAME`.
    plan-too-new:
      means: >-
        A newer gateplan made the plan.
      waysOn: >-
        Update gateplan, or make a new plan with this one.
    plan-altered:
      means: >-
        The plan file was changed after it was made, or does not match its commit. Exit code 4.
      waysOn: >-
        Plan again, and review the new plan.
    stale:
      means: >-
        [The cluster has changed](../concepts/state.md#stale-plans) under a saved plan. Exit code 4.
      waysOn: >-
        Plan again, and review the new plan.
    wrong-cluster:
      means: >-
        The plan was made for another cluster. Exit code 4.
      waysOn: >-
        Choose that cluster with `--context`, or plan again for this one.
    secrets-changed:
      means: >-
        The secret values in the sources are not those that were planned. Exit code 4.
      waysOn: >-
        Plan again, and review the new plan.
    not-applicable:
      means: >-
        The plan has seen no cluster, or is of uncommitted files that a reconciler cannot get. Exit code 3.
      waysOn: >-
        Commit, and plan again without `--base` or `--worktree`.
    not-promoted:
      means: >-
        The target [comes after another](../concepts/sources.md#several-targets), which does not have this commit yet.
        Exit code 3.
      waysOn: >-
        Apply the earlier target first.
    not-confirmed:
      means: >-
        `apply` asked for confirmation, and nobody answered. Nothing was changed.
      waysOn: >-
        Pass `--yes`, or apply a saved plan.
    declined:
      means: >-
        You answered no. Nothing was changed.
      waysOn: >-
        Run the command again when you are ready.
    locked:
      means: >-
        Another apply holds the target's lock. Exit code 6.
      waysOn: >-
        [Wait for the lock](../how-to/recover-an-apply.md#a-lock-that-is-still-held), as with `--lock-timeout 5m`.
    lock-lost:
      means: >-
        This apply lost its lock, and wrote nothing more. Exit code 6.
      waysOn: >-
        Once no other apply is running, run the same command again.
    state-damaged:
      means: >-
        A part of the target's state in the cluster cannot be read.
      waysOn: >-
        [Restore the state from a backup, or start over](../concepts/state.md#what-is-stored).
    state-too-new:
      means: >-
        A newer gateplan wrote the target's state.
      waysOn: >-
        Update gateplan.
    state-foreign:
      means: >-
        A ConfigMap has the name of the target's state, and gateplan did not make it.
      waysOn: >-
        Rename the target or that ConfigMap. If its label `gateplan/state` was removed by mistake, put the label back.
    state-conflict:
      means: >-
        Something else keeps changing the target's state.
      waysOn: >-
        Run the command again once any other apply has finished.
    state-not-saved:
      means: >-
        The apply could not record its outcome in the cluster.
      waysOn: >-
        Apply again.
    hold-missing:
      means: >-
        The plan needs the record of an unfinished apply, and the state no longer has that record.
      waysOn: >-
        Plan again.
    nothing-to-resume:
      means: >-
        The target has no unfinished apply.
      waysOn: >-
        To apply what git has now, leave out `--resume`.
    no-rollback:
      means: >-
        The history has no earlier commit to go back to, or Flux or Argo CD applies the target, and would undo a rollback
        or a restore.
      waysOn: >-
        Name a commit with `--to`, or revert in git and apply. For data, add `gateplan/restore-from` to that revert.
    nothing-to-remove:
      means: >-
        The namespace has no state of a target with that name.
      waysOn: >-
        Check the name, the namespace and the context.
    unknown-target:
      means: >-
        The cluster has no state of a target with that name.
      waysOn: >-
        Check the name, the namespace and the context.
    unexpected:
      means: >-
        gateplan has a bug.
      waysOn: >-
        Please report it, with the stack trace that `GATEPLAN_DEBUG=1` prints.

- section: From the Action
  codes:
    bad-input:
      means: >-
        An input has a value that the Action cannot use, or two inputs do not go together.
      waysOn: >-
        Correct the workflow by [the reference](action.md#inputs-and-outputs).
    not-a-workflow:
      means: >-
        `gateplan github` was run outside a GitHub workflow.
      waysOn: >-
        Use `gateplan plan` and `gateplan apply`.
    wrong-checkout:
      means: >-
        The checkout does not hold the pull request, as under `pull_request_target`.
      waysOn: >-
        Run the workflow on `pull_request`.
    base-missing:
      means: >-
        With no cluster, the Action compares with the base commit, and the checkout lacks that commit.
      waysOn: >-
        Give actions/checkout `fetch-depth: 2`, or give the Action a kubeconfig.
    fork-refused:
      means: >-
        The code is [from a fork](action.md#forks-and-dependabot), and this event would give it the repository's
        secrets, or this mode the cluster.
      waysOn: >-
        Run the workflow on `pull_request`, with no `mode`.
    not-approved:
      means: >-
        The plan is not [the one that was reviewed](action.md#what-a-merge-approves). Nothing was written. Exit code 4.
      waysOn: >-
        Read the new plan, and run the workflow by hand with its digest. If the new plan is blocked, the exit code is 3:
        resolve its findings in a new pull request.
    step-failed:
      means: >-
        A step of the apply failed. Exit code 5.
      waysOn: >-
        Merge a fix. Or remove the cause and rerun the job, which resumes the plan. A Kubernetes Job that has failed
        runs again only in a new plan.
    cancelled:
      means: >-
        The job was cancelled before its apply began. Exit code 5.
      waysOn: >-
        Rerun the job.
    github-failed:
      means: >-
        GitHub's API refused a request, or did not answer.
      waysOn: >-
        Give the job `permissions: pull-requests: write`, or rerun the job later.
    rate-limit:
      means: >-
        The Action is waiting for GitHub's rate limit.
      waysOn: >-
        None is needed.
    editor-unknown:
      means: >-
        GitHub did not say who last edited the plan's comment, so the Action [trusts the comment for its author
        alone](action.md#whose-comment-counts).
      waysOn: >-
        To have edits checked, use a token that may make GraphQL queries.
    superseded:
      means: >-
        The pull request is closed or has a newer commit, so its comment was left as it is.
      waysOn: >-
        None is needed.
    nothing-to-do:
      means: >-
        The event leaves nothing to plan or apply.
      waysOn: >-
        None is needed.
