apiVersion: batch/v1
kind: Job
metadata:
  name: db-upgrade-17
  annotations:
    gateplan/while-stopped: StatefulSet/db
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      securityContext:
        runAsUser: 999
        runAsGroup: 999
      containers:
        - name: upgrade
          image: docker.io/tianon/postgres-upgrade:16-to-17
          workingDir: /data
          command: [sh, -ec]
          args:
            - |
              old=/usr/lib/postgresql/16/bin new=/usr/lib/postgresql/17/bin
              rm -rf 17.new
              [ ! -e 17 ] || mv 17 17.before-$(date +%s)
              $new/initdb 17.new
              $new/pg_upgrade -b $old -B $new -d /data/16 -D /data/17.new
              cp 16/pg_hba.conf 17.new/
              mv -T 17.new 17
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: data-db-0}
