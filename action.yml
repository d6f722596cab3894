name: deployproof
description: Checks that the tests would notice a break in the changed lines, and runs the scanners.

inputs:
  base:
    description: >-
      The branch, tag or commit to measure from. By default the target of the pull request or merge group, or what
      the branch was before the push.
    default: ${{ github.base_ref || github.event.merge_group.base_sha || github.event.before }}
  args:
    description: More arguments for `deployproof check`, quoted as in a shell. A scope among them overrules `base`.
    default: ""
  working-directory:
    description: Where to run the check.
    default: .
  cache:
    description: Keep the sandbox and its verdicts between runs.
    default: "true"
  cache-key:
    description: Keeps apart the caches of a matrix whose jobs build different things.
    default: ""
  comment:
    description: "Keep one comment with the gaps on the pull request. The job needs `pull-requests: write`."
    default: "false"
  token:
    description: The token that writes the comment. No test sees it.
    default: ${{ github.token }}
  check:
    description: With "false", only put deployproof on the PATH, for later steps.
    default: "true"

runs:
  using: composite
  steps:
    - name: Identify this version of deployproof
      id: tool
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.toml Cargo.lock src -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "key=$RUNNER_OS-${ImageOS:-own}-$RUNNER_ARCH-$digest" >> "$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/deployproof-program/bin" >> "$GITHUB_PATH"

    - name: Restore the program
      id: program
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/deployproof-program
        key: deployproof-program-${{ steps.tool.outputs.key }}

    - name: Download or build the program
      if: steps.program.outputs.cache-hit != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/github-install.sh" "$RUNNER_TEMP/deployproof-program"

    - name: Save the program
      if: steps.program.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/deployproof-program
        key: ${{ steps.program.outputs.cache-primary-key }}

    - name: Restore the sandbox
      id: sandbox
      if: inputs.check == 'true' && inputs.cache == 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/deployproof-cache
        key: deployproof-sandbox-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-${{ inputs.cache-key }}-run-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: deployproof-sandbox-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-${{ inputs.cache-key }}-run-

    - name: Check
      if: inputs.check == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs go through variables, so that a branch's name is never read as a command.
      env:
        ARGUMENTS: ${{ inputs.args }}
        BASE: ${{ inputs.base }}
        COMMENT: ${{ inputs.comment }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        PUSHED_OVER: ${{ github.event.before }}
        DEPLOYPROOF_CACHE_DIR: ${{ runner.temp }}/deployproof-cache
      run: |
        words=$(xargs printf '%s\n' <<< "$ARGUMENTS")
        if ! grep -Eq -- '^--(base|unpushed|files|full-repo|mutant)(=|$)' <<< "$words"; then
          words+=$'\n'$(bash "$GITHUB_ACTION_PATH/scripts/github-scope.sh")
        fi
        arguments=(check)
        if [[ ${COMMENT:-} == true ]] && ! grep -qx -- --suggest-tests <<< "$words"; then
          arguments+=(--suggest-tests)
        fi
        while IFS= read -r word; do
          [[ -z $word ]] || arguments+=("$word")
        done <<< "$words"
        # Tests can read the environment, so a saved verdict holds only while that stays the same.
        unset ARGUMENTS BASE COMMENT DEFAULT_BRANCH PUSHED_OVER
        deployproof "${arguments[@]}"

    - name: Comment
      if: ${{ !cancelled() && inputs.check == 'true' && inputs.comment == 'true' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        KEY: ${{ github.job }}-${{ inputs.cache-key }}
      # The gate is the check's to decide.
      run: deployproof comment --key="$KEY" || echo "::warning::deployproof could not write its comment"

    # Also after a failed gate: the next push, with the missing test, then starts warm.
    - name: Save the sandbox
      if: ${{ !cancelled() && steps.sandbox.outcome == 'success' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/deployproof-cache
        key: ${{ steps.sandbox.outputs.cache-primary-key }}
