name: Install belljar
description: Install a belljar tarball, check its sum, and allow user namespaces where that can be done
inputs:
  tarball:
    description: The path or https URL of a tarball made by packaging/bootstrap.sh dist
    required: true
  sha256:
    description: The tarball's sum, from SHA256SUMS
    required: true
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
        NAMESPACES: ${{ inputs.namespaces }}
      run: '"$GITHUB_ACTION_PATH/packaging/action.sh"'
