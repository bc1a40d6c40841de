name: donegate
description: Holds a pull request to the project's Definition of Done, under the base branch's donegate.toml
branding:
  icon: check-square
  color: green

inputs:
  base:
    description: The ref to compare with. Default, the pull request's base branch; on other events every check runs
    default: ""
  checks:
    description: The names of the checks to run, separated by spaces. Default, all that the change calls for
    default: ""
  tier:
    description: Run the checks up to this tier (light, normal or full)
    default: ""
  binary:
    description: The donegate program. Default, the one on PATH, or else one built from this action's source
    default: ""
  working-directory:
    description: The folder of the repository to check
    default: .

outputs:
  verdict:
    description: passed, failed, unverified, inherited, or error for a fault in the arguments or the config
    value: ${{ steps.gate.outputs.verdict }}

runs:
  using: composite
  steps:
    - id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Branch names and labels are anyone's text, so they reach the script only as variables.
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_CHECKS: ${{ inputs.checks }}
        INPUT_TIER: ${{ inputs.tier }}
        INPUT_BINARY: ${{ inputs.binary }}
        PULL_REQUEST_LABELS: ${{ join(github.event.pull_request.labels.*.name, fromJSON('"\n"')) }}
      run: bash "$GITHUB_ACTION_PATH/packaging/action/gate"
