# Sourced by .ci/kubectl inside kind-lab: a real cluster in the shape of the simulated one.

start_kind() {
  kind create cluster --name "$cluster" --kubeconfig "$kubeconfig" --image kind-lab/node --quiet --config - <<'YAML'
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
networking: {kubeProxyMode: none}
kubeadmConfigPatches:
  - |
    kind: ClusterConfiguration
    etcd: {local: {dataDir: /tmp/etcd}}
    controllerManager: {extraArgs: {leader-elect: "false"}}
    scheduler: {extraArgs: {leader-elect: "false"}}
nodes:
  - role: control-plane
    kubeadmConfigPatches: ['{"kind": "InitConfiguration", "nodeRegistration": {"name": "control-plane"}}']
  - role: worker
    kubeadmConfigPatches: ['{"kind": "JoinConfiguration", "nodeRegistration": {"name": "node-1"}}']
  - role: worker
    kubeadmConfigPatches: ['{"kind": "JoinConfiguration", "nodeRegistration": {"name": "node-2"}}']
YAML
  kubectl cordon control-plane
  kubectl --namespace '' delete storageclass --all
  kubectl --namespace '' delete deployments,daemonsets --all --all-namespaces --cascade=foreground
  local node pause number
  for node in $(kind get nodes --name "$cluster"); do
    pause=$(docker exec "$node" ctr -n k8s.io images list -q | grep '^registry.k8s.io/pause:')
    docker exec "$node" ctr -n k8s.io images tag "$pause" docker.io/library/app:{1,2}
    docker exec "$node" mkdir -p /var/volumes/{0,1}
  done
  # Nothing provisions here, so the volumes are made beforehand, under names such as a provisioner gives.
  for number in 0 1; do
    kubectl create -f - <<YAML
apiVersion: v1
kind: PersistentVolume
metadata: {name: pvc-00000000-0000-0000-0000-00000000000$number}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  storageClassName: local
  persistentVolumeReclaimPolicy: Delete
  local: {path: /var/volumes/$number}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-1]}]}]}
YAML
  done
  kubectl wait node --all --for condition=Ready --timeout 120s
}
