# Joins the reports that kubernetes-shards.yml left. The Job succeeds only if the audit passes the gate.
apiVersion: batch/v1
kind: Job
metadata:
  name: deployproof-merge
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: merge
          image: YOUR-IMAGE
          workingDir: /project
          env:
            - { name: REPORTS, value: /reports }
          command:
            - sh
            - -c
            - deployproof merge "$REPORTS"/shard-*.json --output "$REPORTS/audit.txt"
          volumeMounts:
            - { name: reports, mountPath: /reports }
      volumes:
        - name: reports
          persistentVolumeClaim:
            claimName: deployproof-reports
