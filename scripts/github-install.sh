#!/usr/bin/env bash
# For action.yml: puts the program of the action's own version into $1/bin, from its release or from its sources.
set -euo pipefail

place=$1
work=$(mktemp -d "$RUNNER_TEMP/deployproof-install.XXXXXX")
trap 'cd /; rm -rf "$work"' EXIT
# Away from the project's toolchain file and Cargo configuration.
cd "$work"

from_manifest() { sed -n "s/^$1 = \"\(.*\)\".*/\1/p" "$GITHUB_ACTION_PATH/Cargo.toml"; }
version=$(from_manifest version)

digest_of() { if command -v sha256sum > /dev/null; then sha256sum; else shasum -a 256; fi < "$1" | cut -d ' ' -f 1; }

download() {
    # Only a release's tag takes that release: whoever names a commit wants nothing that could change afterwards.
    # The runner's folder tells which was named; `github.action_ref` is wrong inside another composite action.
    [[ ${GITHUB_ACTION_PATH//\\//} =~ /_actions/([^/]+/[^/]+)/v"$version"/?$ ]] || return 1
    local release=$GITHUB_SERVER_URL/${BASH_REMATCH[1]}/releases/download/v$version target suffix=
    case $RUNNER_OS-$RUNNER_ARCH in
        Linux-X64) target=x86_64-unknown-linux-gnu ;;
        Linux-ARM64) target=aarch64-unknown-linux-gnu ;;
        macOS-X64) target=x86_64-apple-darwin ;;
        macOS-ARM64) target=aarch64-apple-darwin ;;
        Windows-X64) target=x86_64-pc-windows-msvc suffix=.exe ;;
        *) return 1 ;;
    esac
    local name=deployproof-v$version-$target
    curl --fail --silent --show-error --location --retry 2 --max-time 120 \
        --remote-name-all "$release/SHA256SUMS" "$release/$name.tar.gz" || return 1
    if ! grep -Fqx -- "$(digest_of "$name.tar.gz")  $name.tar.gz" SHA256SUMS; then
        echo "::warning::$name.tar.gz does not match the release's SHA256SUMS, so deployproof is compiled instead."
        return 1
    fi
    tar -xzf "$name.tar.gz" || return 1
    # The runner's C library may be too old for it.
    [[ $("$name/deployproof$suffix" --version) == "deployproof $version" ]] || return 1
    mkdir -p "$place/bin" && cp "$name/deployproof$suffix" "$name/cargo-deployproof$suffix" "$place/bin"
}

build() {
    # Installing `stable` would update the toolchain that the project's tests use. Its flags may be stricter than ours.
    local toolchain
    toolchain=$(from_manifest rust-version).0
    unset CARGO_BUILD_TARGET CARGO_BUILD_WARNINGS CARGO_ENCODED_RUSTFLAGS
    rustup toolchain install "$toolchain" --profile minimal --no-self-update
    RUSTFLAGS='' cargo "+$toolchain" install --locked --force --path "$GITHUB_ACTION_PATH" --root "$place" --target-dir build
}

download || build
