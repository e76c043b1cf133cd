# Searches an operator that is a program, on four machines. Here it is the Go example. docs/run-in-ci.md says what to
# change for your own.
name: operator

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  PROJECT: examples/cache
  # Each machine has other variables, and a program's runs depend on those that it inherits.
  SHAKEDOWN: env -i PATH=/usr/bin:/bin bin/shakedown

jobs:
  # Every shard and the merge must run the same builds.
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: ${{ env.PROJECT }}/go.mod
          cache-dependency-path: ${{ env.PROJECT }}/go.sum
      - run: make -C "$PROJECT" build
      - run: cargo install --locked --path harness --root "$PROJECT"
      - uses: actions/upload-artifact@v4
        with: {name: programs, path: "${{ env.PROJECT }}/bin", retention-days: 1}

  shard:
    needs: build
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with: {name: programs, path: "${{ env.PROJECT }}/bin"}
      # A shard that finds a violation exits with 1. The merge is the judge of that.
      - run: |
          cd "$PROJECT" && chmod +x bin/*
          $SHAKEDOWN explore scenarios/chaos.yaml --seeds 1000 --shard "$SHARD" --out report || test $? = 1
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ env.PROJECT }}/report/shard-*.json
          if-no-files-found: error
          overwrite: true

  search:
    needs: shard
    # A skipped job would count as green, so this one runs, and refuses the missing shard.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with: {name: programs, path: "${{ env.PROJECT }}/bin"}
      - uses: actions/download-artifact@v5
        with: {pattern: shard-*, path: "${{ env.PROJECT }}/shards"}
      # It runs the operator too, to shrink the findings.
      - run: |
          cd "$PROJECT" && chmod +x bin/*
          $SHAKEDOWN merge shards --out report
      - if: ${{ !cancelled() }}
        run: cat "$PROJECT/report/summary.md" >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with: {name: operator-report, path: "${{ env.PROJECT }}/report"}
