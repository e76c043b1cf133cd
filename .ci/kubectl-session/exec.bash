# Sourced by .ci/kubectl: `kubectl exec` in the generic store's members, over WebSocket and over SPDY.

# Several times the size of a frame, and more than the pipe that carries it holds.
seq 30000 >"$scratch/large"
set_of() {
  echo "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: $1}, spec: {selector: {matchLabels: {app: $1}},
    template: {metadata: {labels: {app: $1}}, spec: {containers: [{name: db, image: db}]}}}}"
}
cat >"$scratch/exec.yaml" <<YAML
version: 1
name: exec
manifests: [$(set_of db), $(set_of slow)]
systems:
  store:
    statefulSet: db
    catchUp: 1s
    exec:
      - {command: [role], serving: leader}
      - {command: [dump], serving: $(jq --raw-input --slurp . "$scratch/large")}
      - {command: [sql], stdin: "29999\n30000", serving: read it all}
      - {command: [sql], serving: something else}
      - {command: [strict], stdin: known, serving: fine}
  slow:
    type: store
    statefulSet: slow
    catchUp: 1h
    exec: [{command: [status], serving: up}]
YAML

in_member() { kubectl -n default exec db-0 -- "$@"; }
# The input is what the first argument prints.
fed() { kubectl -n default exec -i db-0 -- "${@:2}" < <($1); }
dumps() { "$@" dump | cmp - "$scratch/large"; }
large() { cat "$scratch/large"; }
# Opened for writing too, a pipe has no end.
mkfifo "$scratch/silence"
unclosed() { kubectl -n default exec -i db-0 -- "$@" <>"$scratch/silence"; }

serve "$scratch/exec.yaml" --speed 10
eventually leader "in_member role" || fail "the store's member did not come to serve: $(in_member role 2>&1)"
for transport in true:websocket false:SPDY/3.1; do
  export KUBECTL_REMOTE_COMMAND_WEBSOCKETS=${transport%:*}
  expect 0 "Upgrade: ${transport#*:}" kubectl -n default exec -v 8 db-0 -- role
  expect 0 '^leader$' in_member role
  expect 1 $'^this member does not serve\ncommand terminated with exit code 1$' kubectl -n default exec slow-0 -- status
  expect 0 '^$' dumps in_member
  expect 0 '^read it all$' fed large sql
  expect 0 '^something else$' fed true sql
  expect 0 '^something else$' in_member sql
  expect 0 '^leader$' unclosed role
  expect 0 '^$' dumps unclosed
  expect 1 '"strict", which no model answers' fed large strict
  expect 1 '"reboot", which no model answers' in_member reboot
done
stop

# Here, a kubelet's 30 seconds for opening SPDY's streams would be 3 ms.
serve "$scratch/exec.yaml" --speed 10000
eventually leader "in_member role" || fail "exec over SPDY fails in a fast cluster: $(in_member role 2>&1)"
expect 0 '^read it all$' fed large sql
unset KUBECTL_REMOTE_COMMAND_WEBSOCKETS
stop

# A real container, on a cluster that is frozen while its node is cut off.
cat >"$scratch/real.yaml" <<'YAML'
version: 1
name: real
containers: [{image: db, from: host}]
manifests:
  - apiVersion: v1
    kind: Pod
    metadata: {name: db-0}
    spec: {containers: [{name: db, image: db, command: [sh, -c, 'echo serving; echo kept >/tmp/file; sleep 1000']}]}
steps: [{at: 20s, partition: {isolate: [{hosting: db-0}], for: 1m}}]
YAML
serve "$scratch/real.yaml" --at 30s
expect 0 '^serving$' kubectl -n default logs db-0
expect 0 '^kept$' in_member cat /tmp/file
KUBECTL_REMOTE_COMMAND_WEBSOCKETS=false expect 0 '^later$' in_member sh -c 'sleep 2; echo later'
expect 137 'the cluster is frozen' in_member sleep 60
stop
