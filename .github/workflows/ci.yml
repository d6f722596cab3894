name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install stable --component clippy,rustfmt --no-self-update
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cargo/registry
            target
          key: cargo-${{ runner.os }}-${{ hashFiles('Cargo.lock') }}
      - run: .ci/run

  # The packaged crate installs, and the program works with nothing beside it.
  install:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install stable --profile minimal --no-self-update
      - name: Install from the package
        run: |
          cargo package --locked --no-verify
          cp target/package/deployproof-*.crate "$RUNNER_TEMP/package.tar.gz"
          cd "$RUNNER_TEMP"
          tar -xzf package.tar.gz
          cargo install --locked --path deployproof-*/
      - name: Find the untested boundary
        run: |
          cp -R fixtures/untested_boundary "$RUNNER_TEMP/project"
          cd "$RUNNER_TEMP/project"
          status=0
          GITHUB_ACTIONS='' GITHUB_STEP_SUMMARY='' deployproof check --files src/lib.rs --threshold 100 || status=$?
          test "$status" -eq 1
