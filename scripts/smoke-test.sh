#!/usr/bin/env bash
# Shows that the program $1 works on this system: it finds an untested boundary, and passes once a test covers it.
set -euo pipefail

program=$1
work=$(mktemp -d)
trap 'cd /; rm -rf "$work"' EXIT
cp -R "$(dirname "$0")/../fixtures/untested_boundary" "$work/project"
cd "$work/project"

# The finding is planted, so it is kept out of the job's annotations and summary.
expect() {
    local status=0
    GITHUB_ACTIONS='' GITHUB_STEP_SUMMARY='' "$program" check --offline --cache-dir ../cache \
        --files src/lib.rs --threshold 100 --operators comparison || status=$?
    if [[ $status != "$1" ]] || ! grep -Eq "\"status\": *\"$2\"" .deployproof/report.json; then
        echo "expected exit $1 and a mutant that is $2; the exit was $status" >&2
        exit 1
    fi
}

expect 1 survived
echo '#[test] fn fifty_ships_free() { assert!(ships_free(50)); }' >> src/lib.rs
expect 0 killed
