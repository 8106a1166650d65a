name: hutch
description: Lint a hutch spec; build, sign and push its image; or rebuild and co-sign it.

inputs:
  job:
    description: lint, build or cosign
    required: true
  spec:
    description: The spec, or its folder.
    default: .
  reference:
    description: For build, where to push; empty to build only. For cosign, build's output.
  signing-key:
    description: The text of a secret key. Give build and cosign different ones.
  key-password:
    description: The key's password, if it has one.
  expand:
    description: The variables that the project's pip and npm files may use, between spaces.
  sources:
    description: >-
      Whether the image's inputs travel with it in the registry, true or false. Left out, they do
      where that works.
  registry-user:
    description: The registry's login, unless Docker's config.json has one.
  registry-password:
    description: The password or token for that login.

outputs:
  reference:
    description: The image's reference, pinned by digest; or its digest, if nothing was pushed.
    value: ${{ steps.job.outputs.reference }}

runs:
  using: composite
  steps:
    - name: Install hutch
      shell: bash
      run: |
        "$GITHUB_ACTION_PATH/ci/setup" "$RUNNER_TEMP/hutch"
        echo "$RUNNER_TEMP/hutch/bin" >>"$GITHUB_PATH"

    - name: Prepare GitHub's runner
      if: runner.environment == 'github-hosted' && inputs.job != 'lint'
      shell: bash
      run: |
        "$GITHUB_ACTION_PATH/ci/prepare-runner" "$RUNNER_TEMP/hutch"

    # Only downloads, which hutch checks against the lock whenever it reads them. A cached kernel
    # would let whoever can write the cache decide what the job signs. An archive can unpack
    # anywhere, so cosign restores none: the build job could have written it.
    - name: Cache the store
      if: inputs.job == 'build'
      uses: actions/cache@v6
      with:
        path: ${{ runner.temp }}/hutch-cache/hutch/store
        key: hutch-store-${{ hashFiles('**/hutch.lock') }}
        restore-keys: hutch-store-

    - name: Run the job
      id: job
      shell: bash
      env:
        JOB: ${{ inputs.job }}
        XDG_CACHE_HOME: ${{ runner.temp }}/hutch-cache # the runner's home may outlive a job
        HUTCH_SPEC: ${{ inputs.spec }}
        HUTCH_REFERENCE: ${{ inputs.reference }}
        HUTCH_EXPAND: ${{ inputs.expand }}
        HUTCH_SOURCES: ${{ inputs.sources }}
        HUTCH_SIGNING_KEY: ${{ inputs.signing-key }}
        HUTCH_KEY_PASSWORD: ${{ inputs.key-password }}
        HUTCH_REGISTRY_USER: ${{ inputs.registry-user }}
        HUTCH_REGISTRY_PASSWORD: ${{ inputs.registry-password }}
      run: |
        reference=$("$GITHUB_ACTION_PATH/ci/job" "$JOB")
        echo "reference=$reference" >>"$GITHUB_OUTPUT"
