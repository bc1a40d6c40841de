# donegate finds the changed files itself, deletions included, so the hooks always run and take no file names.
- id: donegate
  name: donegate
  description: Runs the checks in donegate.toml. Builds donegate with cargo.
  entry: donegate check
  language: rust
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

- id: donegate-system
  name: donegate
  description: Runs the checks in donegate.toml, with the donegate on PATH.
  entry: donegate check
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
