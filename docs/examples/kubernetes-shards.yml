# An audit over four pods. Replace YOUR-IMAGE with one that holds Rust, deployproof, and the project at /project.
# When the Job is complete, apply kubernetes-merge.yml.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: deployproof-reports
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: batch/v1
kind: Job
metadata:
  name: deployproof-shards
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 1
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: shard
          image: YOUR-IMAGE
          workingDir: /project
          env:
            # Equal to `completions`.
            - { name: SHARDS, value: "4" }
            - { name: REPORTS, value: /reports }
            - { name: DEPLOYPROOF_CACHE_DIR, value: /cache }
          command:
            - sh
            - -c
            # Indexes count from 0 and shards from 1. Exit 1 is a finding for merge to report, not a reason to retry.
            - |
              shard=$(expr "$JOB_COMPLETION_INDEX" + 1)
              deployproof check --full-repo --shard "$shard/$SHARDS" --workers 2 \
                --json --output "$REPORTS/shard-$shard.json" > /dev/null
              test $? -le 1
          resources:
            requests: { cpu: "2", memory: 4Gi }
            limits: { memory: 4Gi }
          volumeMounts:
            - { name: reports, mountPath: /reports }
            - { name: cache, mountPath: /cache }
      volumes:
        - name: reports
          persistentVolumeClaim:
            claimName: deployproof-reports
        - name: cache
          emptyDir: {}
