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
    # Pinned, so that a new lint or a new Cargo fails no change that has nothing to do with it.
    env:
      RUSTUP_TOOLCHAIN: "1.95.0"
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --component clippy,rustfmt --no-self-update
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cargo/registry
            target
          key: cargo-${{ runner.os }}-${{ hashFiles('Cargo.lock') }}
      - run: .ci/run

  # The packaged crate installs, and the program works with nothing beside it, on the Cargo that users have today.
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
      - run: scripts/smoke-test.sh deployproof
