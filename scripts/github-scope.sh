#!/usr/bin/env bash
# For action.yml: fetches the history that a check needs, and prints the flag that sets its scope.
#
# BASE is a branch, tag or commit; all zeros, as GitHub gives for a new branch; or empty, for the last commit.
set -euo pipefail

fetch() { git fetch --quiet --no-tags "$@" >&2; }
exists() { git rev-parse --quiet --verify --end-of-options "$1^{commit}" > /dev/null; }

# The merge base can be any distance away, and the history scan reads every commit since.
if [[ $(git rev-parse --is-shallow-repository) == true ]]; then
    fetch --unshallow origin "$(git rev-parse HEAD)"
fi

base=${BASE:-}
[[ -n $base ]] || exit 0

# After a force push, the commit that was there before may be gone.
if [[ $base =~ ^0+$ ]] || { [[ $base == "${PUSHED_OVER:-}" ]] && ! exists "$base" && ! fetch origin "$base"; }; then
    if [[ ${GITHUB_REF:-} == "refs/heads/$DEFAULT_BRANCH" ]]; then
        echo --full-repo
        exit 0
    fi
    base=$DEFAULT_BRANCH
fi

if [[ $base != HEAD* ]] && exists "refs/remotes/origin/$base"; then
    echo "--base=origin/$base"
elif exists "$base"; then
    echo "--base=$base"
else
    fetch -- origin "${base#origin/}"
    echo "--base=$(git rev-parse FETCH_HEAD)"
fi
