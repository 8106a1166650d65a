# An example for .github/workflows/. Replace example-org/hutch with where you keep hutch, pinned to
# a commit, and the registry with yours.
#
# Each job gets a new machine from GitHub, so nothing that a pull request ran is there when a job
# signs. Read docs/ci.md before you move a job to a runner of your own.
name: image

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-24.04
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: example-org/hutch@main
        with:
          job: lint
      # A private repository has code scanning only if it was bought; then set CODE_SCANNING to true.
      - if: ${{ !cancelled() && (!github.event.repository.private || vars.CODE_SCANNING == 'true') }}
        continue-on-error: true
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: hutch.sarif

  try:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: example-org/hutch@main
        with:
          job: build

  build:
    if: github.event_name == 'push'
    needs: lint
    runs-on: ubuntu-24.04
    environment: builder
    outputs:
      reference: ${{ steps.hutch.outputs.reference }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - id: hutch
        uses: example-org/hutch@main
        with:
          job: build
          reference: registry.example.org/team/agent:${{ github.sha }}
          sources: true
          signing-key: ${{ secrets.HUTCH_SIGNING_KEY }}
          registry-user: ${{ vars.REGISTRY_USER }}
          registry-password: ${{ secrets.REGISTRY_PASSWORD }}

  # Its own environment holds its own key, which the build job can't read.
  cosign:
    needs: build
    runs-on: ubuntu-24.04
    environment: rebuilder
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: example-org/hutch@main
        with:
          job: cosign
          reference: ${{ needs.build.outputs.reference }}
          sources: true
          signing-key: ${{ secrets.HUTCH_SIGNING_KEY }}
          registry-user: ${{ vars.REGISTRY_USER }}
          registry-password: ${{ secrets.REGISTRY_PASSWORD }}
