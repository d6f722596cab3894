# deployproof on its own changes: the action builds this commit and runs `deployproof check --base`.
name: deployproof

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: deployproof-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - uses: ./
