# The sections of benches/targets that compare Shakedown with other tools.
#
# HERMIT names a build of Hermit, if `hermit` is not on the PATH. KAMERA names a folder with two programs from Kamera's
# repository: `integration.test`, its integration tests, and `manager`, which runs their Foo and Bar reconcilers.

# One scenario of the Go example: in the simulator, under envtest and on kind.
against_clusters() {
  local assets=$cache/shakedown-envtest scenario=scenarios/recovery.yaml simulated whole played line
  [[ -d $assets ]] || micromamba create -q -y -p "$assets" -c conda-forge kubernetes-{server,client}=1.34.3 etcd >/dev/null
  in_example best_of 5 measure run "$scenario"
  simulated=$wall
  note "A crash and a recovery, in the simulator" "$wall s"

  CGO_ENABLED=0 go -C examples/cache build -trimpath -buildvcs=false -o "$scratch/envtest" ./test/envtest
  in_example timed env "KUBEBUILDER_ASSETS=$assets/bin" "$scratch/envtest"
  [[ $status == 0 ]] || give_up envtest
  note "What envtest can play of that ($wall s)" "$(calculate 0 "$wall / $simulated") times"

  is_lab_up=true
  lab up >/dev/null
  lab run env -C examples/cache "$shakedown" run "$scenario" --backend kind --node-image kind-lab/node \
    --image debian:13-slim=kind-lab/base --out "$scratch/reports" 2>&1 |
    while IFS= read -r line; do echo "$EPOCHREALTIME $line"; done >"$scratch/kind" || { cat "$scratch/kind" >&2 && exit 2; }
  lab down >/dev/null
  is_lab_up=false
  whole=$(awk 'NR == 1 { began = $1 } END { printf "%.0f", $1 - began }' "$scratch/kind")
  played=$(awk '/: installing the systems$/ { began = $1 } /: removing the cluster$/ { printf "%.0f", $1 - began }' "$scratch/kind")
  ! grep -q 'in a further run' "$scratch/kind" || { echo "kind ran it again, which would flatter the simulator" >&2 && exit 2; }
  [[ -n $played ]] || { echo "the run on kind did not tell its phases" >&2 && exit 2; }
  row "On kind, in a cluster that is there ($played s)" "$(calculate 0 "$played / $simulated")" times least 500
  note "On kind, with the making of the cluster ($whole s)" "$(calculate 0 "$whole / $simulated") times"
}

# repeats WHAT COMMAND... Tells what three runs cost, and whether they print the same.
repeats() {
  local outputs=() round
  for round in 1 2 3; do
    timed timeout 300 "${@:2}"
    if [[ $status != 0 ]]; then
      note "$1 ended with status $status in run $round" "$cpu s of CPU"
      return
    fi
    outputs+=("$(<"$scratch/output")")
  done
  note "$1, $(printf '%s\n' "${outputs[@]}" | sort -u | wc -l) different outputs in 3 runs ($wall s)" "$cpu s of CPU"
}

against_hermit() {
  local hermit=${HERMIT:-hermit}
  command -v "$hermit" >/dev/null || { echo "there is no Hermit: \`cargo install hermit-run\`, or set HERMIT" >&2 && exit 2; }
  CGO_ENABLED=0 go -C benches/peers/workers build -o "$release/workers" .
  repeats "The sandbox" "$release/examples/in_sandbox" "$release/workers"
  repeats Hermit "$hermit" run --epoch=2025-01-01T00:00:00Z -- "$release/workers"
}

# Each is to find both states in which two racing reconcilers can leave an object.
against_kamera() {
  [[ -d ${KAMERA:-} ]] || { echo "KAMERA names no folder" >&2 && exit 2; }
  best_of 3 timed "$KAMERA/integration.test" -test.run '^TestConvergedStateIdentification$'
  [[ $status == 0 ]] || give_up Kamera
  note "Kamera finds both ends of a race" "$cpu s of CPU"

  local scenario=$PWD/benches/peers/race.yaml
  pushd "$KAMERA" >/dev/null
  search "$scenario" 50 1
  popd >/dev/null
  note "50 seeds end in them $(jq -r '.scenarios[0] | "\(.passed) and \(.failed)"' "$scratch/output") times" "$cpu s of CPU"
}
