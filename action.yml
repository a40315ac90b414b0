name: belljar
description: Install a belljar tarball, check its sum, and run tests under it with annotations
inputs:
  tarball:
    description: The path or https URL of a tarball made by packaging/bootstrap.sh dist
    required: true
  sha256:
    description: The tarball's sum, from SHA256SUMS
    required: true
  run:
    description: A command or bash script to run under belljar, with annotations and a step summary
    default: ""
  options:
    description: belljar's options for that command, with spaces between them
    default: --preset ci
  namespaces:
    description: Whether to lift Ubuntu's restriction on user namespaces, until the runner reboots
    default: "true"
runs:
  using: composite
  steps:
    - shell: bash
      env:
        TARBALL: ${{ inputs.tarball }}
        SHA256: ${{ inputs.sha256 }}
        RUN: ${{ inputs.run }}
        OPTIONS: ${{ inputs.options }}
        NAMESPACES: ${{ inputs.namespaces }}
      run: '"$GITHUB_ACTION_PATH/packaging/action.sh"'
