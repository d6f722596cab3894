# deployproof finds its own scope, so it is given no file names and runs whichever files changed.
- id: deployproof-check
  name: deployproof
  description: Checks that the tests would notice a break in the changed lines, and runs the scanners.
  entry: deployproof check
  stages: [pre-commit, pre-push, manual]
  <<: &common
    language: rust
    pass_filenames: false
    always_run: true
    require_serial: true
    minimum_pre_commit_version: "3.2.0"

- id: deployproof
  name: deployproof
  description: Another name for deployproof-check.
  entry: deployproof check
  stages: [pre-commit, pre-push, manual]
  <<: *common

- id: deployproof-fast
  name: deployproof (this commit)
  description: The same check, before each commit only.
  entry: deployproof check
  stages: [pre-commit, manual]
  <<: *common

- id: deployproof-full
  name: deployproof (whole repository)
  description: Checks every line of the repository.
  entry: deployproof check --full-repo
  stages: [pre-push, manual]
  <<: *common
