# The fast check of a pull request's changed lines. Copy to .github/workflows/, and replace OWNER and VERSION.
name: deployproof

on:
  pull_request:
  merge_group:

permissions:
  contents: read

concurrency:
  group: deployproof-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/deployproof@VERSION
