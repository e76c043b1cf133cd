version: 1
name: postgres
description: A real PostgreSQL primary and its replica go through a power cut, a partition and a drain.
images: ["postgres:18"]
containers: [{image: "postgres:*", from: host}]
manifests:
  - apiVersion: v1
    kind: Secret
    metadata: {name: postgres}
    stringData: {password: only-for-a-test}
  - apiVersion: v1
    kind: Service
    metadata: {name: peers}
    spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: postgres}, ports: [{port: 5432}]}
  - apiVersion: v1
    kind: Service
    metadata: {name: postgres}
    spec: {selector: {app: postgres}, ports: [{port: 5432}]}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: postgres}
    spec:
      replicas: 2
      serviceName: peers
      podManagementPolicy: Parallel
      selector: {matchLabels: {app: postgres}}
      template:
        metadata: {labels: {app: postgres}}
        spec:
          securityContext: {runAsUser: 999}
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - {labelSelector: {matchLabels: {app: postgres}}, topologyKey: kubernetes.io/hostname}
          containers:
            - name: postgres
              image: postgres:18
              command: [sh, -ec]
              args:
                - |
                  export PGDATA=/data/pg PGPASSWORD=$PASSWORD
                  if [ ! -e /data/made ]; then
                    rm -rf $PGDATA
                    if [ "$HOSTNAME" = postgres-0 ]; then
                      echo "$PASSWORD" | initdb -U postgres -A scram-sha-256 --pwfile /dev/stdin
                      printf 'host %s all all scram-sha-256\n' all replication >> $PGDATA/pg_hba.conf
                    else
                      until pg_basebackup -h postgres-0.peers -U postgres -D $PGDATA -R -c fast; do sleep 3; done
                    fi
                    sync && touch /data/made
                  fi
                  exec postgres -c listen_addresses='*' -c unix_socket_directories=/tmp
              env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: postgres, key: password}}}]
              lifecycle: {preStop: {exec: {command: [pg_ctl, stop, -D, /data/pg, -m, fast]}}}
              readinessProbe: {tcpSocket: {port: 5432}}
              volumeMounts: [{name: data, mountPath: /data}]
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
systems:
  store:
    statefulSet: postgres
    client: {protocol: postgres, service: postgres, port: 5432, password: {secret: postgres, key: password}}
steps:
  - {at: 1m, loseNode: {node: {hosting: postgres-0}, for: 20s}}
  - {at: 2m, partition: {isolate: [{hosting: postgres-1}], for: 20s}}
  - {at: 2m30s, drain: {node: {hosting: postgres-0}, for: 20s}}
duration: 3m
settle: 3m
