name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95.0"

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --component clippy,rustfmt --no-self-update
      - run: .ci/run

  # A program is published only if it has judged a project on its own system. Only Linux on x86-64 holds a release up.
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # In an old system, so that the program runs with an old glibc.
          - { os: ubuntu-24.04, container: "ubuntu:22.04", target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, container: "ubuntu:22.04", target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    continue-on-error: ${{ matrix.target != 'x86_64-unknown-linux-gnu' }}
    env:
      TARGET: ${{ matrix.target }}
      SUFFIX: ${{ matrix.suffix }}
    steps:
      - name: Give the container a C compiler, git and rustup
        if: matrix.container
        run: |
          apt-get update && apt-get install -y --no-install-recommends build-essential ca-certificates curl git
          curl --proto '=https' -fsS https://sh.rustup.rs | sh -s -- -y --default-toolchain none
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"
      - uses: actions/checkout@v6
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - run: cargo build --locked --release --target "$TARGET"
      - name: Pack the program with its manual, completions and schemas
        run: |
          program=target/$TARGET/release/deployproof$SUFFIX
          test "$("$program" --version)" = "deployproof ${GITHUB_REF_NAME#v}"
          name=deployproof-$GITHUB_REF_NAME-$TARGET
          mkdir -p "$name/completions" dist
          cp -R "$program" "target/$TARGET/release/cargo-deployproof$SUFFIX" README.md LICENSE docs schemas "$name"
          "$program" man "$name/man1"
          for shell in bash zsh fish powershell; do
            "$program" completions "$shell" > "$name/completions/deployproof.$shell"
          done
          tar -czf "dist/$name.tar.gz" "$name"
      - name: Run the packed program
        run: |
          mkdir unpacked
          tar -xzf dist/*.tar.gz -C unpacked --strip-components=1
          scripts/smoke-test.sh "$PWD/unpacked/deployproof$SUFFIX"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  publish:
    needs: [test, build]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.tar.gz > SHA256SUMS
          {
            echo "The test suite has passed on Linux x86-64. Each program below has judged one small project"
            echo "correctly on its own system, and nothing more was run there. For any other system, build from source."
            echo
            printf -- '- %s\n' *.tar.gz
          } > notes.md
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file notes.md --generate-notes -- *.tar.gz SHA256SUMS
