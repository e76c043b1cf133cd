version: 1
name: mariadb
description: A real MariaDB primary and its replica go through a power cut, a partition and a drain.
images: ["mariadb:10.11"]
containers: [{image: "mariadb:*", from: host}]
manifests:
  - apiVersion: v1
    kind: Secret
    metadata: {name: mariadb}
    stringData: {password: only-for-a-test}
  - apiVersion: v1
    kind: Service
    metadata: {name: peers}
    spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: mariadb}, ports: [{port: 3306}]}
  - apiVersion: v1
    kind: Service
    metadata: {name: mariadb}
    spec: {selector: {app: mariadb}, ports: [{port: 3306}]}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: mariadb}
    spec:
      replicas: 2
      serviceName: peers
      podManagementPolicy: Parallel
      selector: {matchLabels: {app: mariadb}}
      template:
        metadata: {labels: {app: mariadb}}
        spec:
          securityContext: {runAsUser: 999}
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - {labelSelector: {matchLabels: {app: mariadb}}, topologyKey: kubernetes.io/hostname}
          containers:
            - name: mariadb
              image: mariadb:10.11
              command: [sh, -ec]
              args:
                - |
                  if [ ! -e /data/made ]; then
                    rm -rf /data/db
                    mariadb-install-db --no-defaults --datadir=/data/db --skip-test-db
                    sync && touch /data/made
                  fi
                  printf '%s;\n' 'SET sql_log_bin = 0' "CREATE USER IF NOT EXISTS app IDENTIFIED BY '$PASSWORD'" \
                    'GRANT ALL ON *.* TO app' > /tmp/init.sql
                  if [ "$HOSTNAME" != mariadb-0 ]; then
                    role=--read-only
                    printf '%s;\n' 'STOP SLAVE' "CHANGE MASTER TO MASTER_HOST = 'mariadb-0.peers', MASTER_USER = 'app',
                      MASTER_PASSWORD = '$PASSWORD', MASTER_CONNECT_RETRY = 5, MASTER_USE_GTID = slave_pos" 'START SLAVE' >> /tmp/init.sql
                  fi
                  exec mariadbd --no-defaults --datadir=/data/db --socket=/tmp/socket --init-file=/tmp/init.sql --skip-name-resolve \
                    --log-bin --sync-binlog=1 --max-connect-errors=1000000 --server-id=1${HOSTNAME##*-} $role
              env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: mariadb, key: password}}}]
              readinessProbe: {tcpSocket: {port: 3306}}
              volumeMounts: [{name: data, mountPath: /data}]
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
systems:
  store:
    statefulSet: mariadb
    client: {protocol: mysql, user: app, service: mariadb, port: 3306, password: {secret: mariadb, key: password}}
steps:
  - {at: 1m, loseNode: {node: {hosting: mariadb-0}, for: 20s}}
  - {at: 2m, partition: {isolate: [{hosting: mariadb-1}], for: 20s}}
  - {at: 2m30s, drain: {node: {hosting: mariadb-0}, for: 20s}}
duration: 3m
settle: 3m
