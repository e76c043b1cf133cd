# Sourced by .ci/kubectl: runs `commands` and prints what they say, in a form that two clusters can agree on.
# It needs $binary, $kubeconfig and $scratch.

kubectl() { timeout 120 "$binary" --kubeconfig "$kubeconfig" --cache-dir "$scratch/cache" --namespace demo "$@"; }

json() { jq --compact-output --sort-keys "$1"; }

# The heading of a table, and the rows whose first cell matches.
rows() { grep -E "^(NAME|$1) "; }

# A description less the fields whose names match, and whatever is indented beneath them.
without() {
  awk -v field="^ *($1):" '{ match($0, /^ */); indent = RLENGTH }
    skipping && indent > depth { next }
    { skipping = $0 ~ field; depth = indent }
    !skipping'
}

# Waits until a command prints this. It is for what `kubectl wait` cannot say.
eventually() {
  local deadline=$((SECONDS + 60))
  until [[ $(eval "$2" 2>/dev/null) == "$1" ]]; do
    ((SECONDS < deadline)) || return 1
    sleep 0.2
  done
}

# Watches with the first kubectl command, and runs each other one once the watch has shown the one before.
watching() {
  local seen=$scratch/watch lines=2 watcher change
  : >"$seen"
  "$binary" --kubeconfig "$kubeconfig" --cache-dir "$scratch/cache" --namespace demo $1 --watch >>"$seen" 2>&1 &
  watcher=$!
  for change in "${@:2}" ""; do
    eventually $((lines++)) "wc -l <'$seen'" || break
    [[ -z $change ]] || kubectl $change
  done
  kill "$watcher"
  wait "$watcher" || true
  cat "$seen"
}

# Masks what differs from one run to the next, and the padding that depends on it.
normalise() {
  sed -E '
    s/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/<uid>/g
    s/[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]+Z|\w{3}, [0-9]{2} \w{3} [0-9]{4} [0-9:]{8} [+-][0-9]{4}/<time>/g
    s/\b[0-9]+(\.[0-9]+){3}\b/<ip>/g
    s/(resourceVersion:|Resource Version:) +"?[0-9]+"?/\1 <version>/
    s/\b(web|db)-[a-z0-9]{5,10}(-[a-z0-9]{5})?\b/\1-<hash>/g
    s/pod-template-hash=[a-z0-9]+/pod-template-hash=<hash>/
    s/(^|  )[0-9]+[smhdy]([0-9]+[smhd])?\b/\1<age>/g
    s/([^ ]) {2,}/\1  /g
    s/ +$//'
}

transcribe() {
  local line status
  cd .ci/kubectl-session/manifests
  while IFS= read -r line; do
    [[ $line && $line != '#'* ]] || { printf '%s\n' "$line" && continue; }
    printf '$ %s\n' "$line"
    status=0
    (eval "$line") </dev/null >"$scratch/out" 2>"$scratch/err" || status=$?
    # Kept apart, since their order is not certain.
    normalise <"$scratch/out"
    normalise <"$scratch/err" | sed 's/^/! /; s/ $//'
    ((status == 0)) || echo "exit $status"
  done <../commands
}
