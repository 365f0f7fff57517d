# One mailbox. Its config and secrets are in the Secret envoy-ada.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: envoy-ada
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 5Gi }
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: envoy-ada
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 300
  jobTemplate:
    spec:
      backoffLimit: 0 # the next run is the retry
      activeDeadlineSeconds: 3600 # or a pod that never starts would block every later run
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            fsGroup: 65532
            fsGroupChangePolicy: OnRootMismatch # keeps the signing key private
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: envoy
              image: registry.example.org/envoy-mail
              securityContext:
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: { drop: [ALL] }
              resources:
                requests: { cpu: 100m, memory: 128Mi }
                limits: { memory: 2Gi }
              volumeMounts:
                - { name: config, mountPath: /config, readOnly: true }
                - { name: data, mountPath: /data }
                - { name: tmp, mountPath: /tmp }
          volumes:
            - name: config
              secret: { secretName: envoy-ada, defaultMode: 0440 }
            - name: data
              persistentVolumeClaim: { claimName: envoy-ada }
            - name: tmp
              emptyDir: {}
