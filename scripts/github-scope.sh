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

is_ancestor() { git merge-base --is-ancestor "$1" "$2"; }
on_default_branch() { [[ ${GITHUB_REF:-} == "refs/heads/$DEFAULT_BRANCH" ]]; }

# Whether all that HEAD has and the commit before the push lacks is this push's own work.
push_is_own_work() {
    exists "$base" || fetch origin "$base" || return 1
    if on_default_branch; then
        git merge-base "$base" HEAD > /dev/null
        return
    fi
    # A rebase onto the default branch, or a merge of it, brings in the work of others.
    is_ancestor "$base" HEAD || return 1
    fetch -- origin "$DEFAULT_BRANCH" || return 0
    local shared
    shared=$(git merge-base FETCH_HEAD HEAD) || return 0
    is_ancestor "$shared" "$base"
}

if [[ $base =~ ^0+$ ]] || { [[ $base == "${PUSHED_OVER:-}" ]] && ! push_is_own_work; }; then
    if on_default_branch; then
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
