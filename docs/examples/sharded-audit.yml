# The whole repository each week, over four machines. Copy to .github/workflows/, and replace OWNER and VERSION.
name: deployproof (audit)

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  shard:
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/deployproof@VERSION
        with:
          args: >-
            --full-repo --shard ${{ matrix.shard }}/${{ strategy.job-total }}
            --json --output '${{ runner.temp }}/shard-${{ matrix.shard }}.json'
          cache-key: shard-${{ matrix.shard }}
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard-${{ matrix.shard }}.json
          overwrite: true

  merge:
    needs: shard
    # Also when a shard failed: merge then says which one is missing or unfinished.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/deployproof@VERSION
        with:
          check: "false"
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          merge-multiple: true
          path: ${{ runner.temp }}/shards
      - run: deployproof merge "$RUNNER_TEMP"/shards/shard-*.json
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: deployproof-report
          path: .deployproof/report.*
          include-hidden-files: true
