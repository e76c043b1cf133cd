# One search, spread over the pods of an Indexed Job. The Job completes if the gate is green, and fails if it is
# not. docs/run-in-ci.md says how to use it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: shakedown-results
spec:
  # Every shard writes to it, from any node.
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: shakedown
spec:
  completionMode: Indexed
  # As many as SHARDS below. At least two must run at once, since the first waits for the rest.
  completions: 4
  parallelism: 4
  activeDeadlineSeconds: 7200
  backoffLimit: 4
  podFailurePolicy:
    rules:
      # An evicted shard runs again. A verdict would only be the same again.
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
      - {action: FailJob, onExitCodes: {operator: In, values: [1, 2, 3, 4]}}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: shakedown
          image: shakedown
          imagePullPolicy: IfNotPresent
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          resources: {requests: {cpu: 500m, memory: 256Mi}}
          env:
            - {name: SHARDS, value: "4"}
            - {name: SEEDS, value: "10000"}
            - name: JOB
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']"}}
          workingDir: /work
          command:
            - bash
            - -euc
            - |
              # A folder for each Job, so that an earlier one's shards are never taken for this one's.
              results=/results/$JOB
              # Each pod has other variables, and a program's runs depend on those that it inherits.
              shakedown=(env -i "PATH=$PATH" shakedown)
              # A shard that finds a violation exits with 1. The merge is the judge of that.
              "${shakedown[@]}" explore scenarios --seeds "$SEEDS" --shard "$JOB_COMPLETION_INDEX/$SHARDS" \
                --out "$results/shards/$JOB_COMPLETION_INDEX" || test $? = 1
              test "$JOB_COMPLETION_INDEX" = 0 || exit 0

              until shards=("$results"/shards/*/shard-*.json) && test "${#shards[@]}" -ge "$SHARDS"; do sleep 2; done
              test ! -e scenarios/baseline.json || set -- --baseline scenarios/baseline.json
              exec "${shakedown[@]}" merge "$results/shards" --out "$results/merged" "$@"
          volumeMounts:
            - {name: scenarios, mountPath: /work/scenarios}
            - {name: results, mountPath: /results}
      volumes:
        - {name: scenarios, configMap: {name: shakedown-scenarios}}
        - {name: results, persistentVolumeClaim: {claimName: shakedown-results}}
