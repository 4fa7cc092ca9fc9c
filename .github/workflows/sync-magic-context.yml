# Follows Magic Context's releases. The decisions are magic-hermes-release's: see docs/reference/releasing.md.
name: Sync Magic Context

on:
  schedule:
    - cron: "37 * * * *"
    - cron: "7 0 * * *"
  repository_dispatch:
  workflow_dispatch:
    inputs:
      tag:
        description: A Magic Context release, as vX.Y.Z. Empty means the newest.
        type: string
      allow_series_jump:
        description: Let that tag be in another series. It opens a pull request and publishes nothing.
        type: boolean
        default: false

concurrency:
  group: sync-magic-context
  cancel-in-progress: false

permissions: {}

env:
  GIT_AUTHOR_NAME: github-actions[bot]
  GIT_AUTHOR_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com
  GIT_COMMITTER_NAME: github-actions[bot]
  GIT_COMMITTER_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com

jobs:
  route:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
    outputs:
      route: ${{ steps.route.outputs.route }}
      tag: ${{ steps.route.outputs.tag }}
    steps:
      - &checkout
        uses: actions/checkout@v5
        with:
          # The branch's tip, not the event's commit: an earlier run in the queue may have pushed.
          ref: ${{ github.ref }}
          fetch-depth: 0
          persist-credentials: false
      - &python
        uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - &install
        name: Install the release tool
        run: python -m pip install ./packages/release
      - &credentials
        name: Have git ask gh for the token, so that it is never on disk
        run: gh auth setup-git
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Validate the request and choose a route
        id: route
        run: magic-hermes-release route-upstream >> "$GITHUB_OUTPUT"
        env:
          GH_TOKEN: ${{ github.token }}
          MAGIC_HERMES_UPSTREAM_TAG: ${{ inputs.tag || github.event.client_payload.tag }}
          MAGIC_HERMES_ALLOW_SERIES_JUMP: ${{ inputs.allow_series_jump || github.event.client_payload.allow_series_jump }}

  patch:
    needs: route
    if: needs.route.outputs.route == 'patch'
    runs-on: ubuntu-latest
    timeout-minutes: 75
    permissions:
      contents: write
    steps:
      - *checkout
      - *python
      - &node
        uses: actions/setup-node@v6
        with:
          node-version: "24"
      - *install
      - *credentials
      - name: Move the pin
        run: magic-hermes-release sync-upstream "$TAG"
        env:
          TAG: ${{ needs.route.outputs.tag }}
      - name: Run the gate and publish our next patch
        run: magic-hermes-release publish --next-patch
        env:
          GH_TOKEN: ${{ github.token }}

  adopt:
    needs: route
    if: needs.route.outputs.route == 'adopt'
    runs-on: ubuntu-latest
    timeout-minutes: 75
    permissions:
      contents: write
      pull-requests: write
    steps:
      - *checkout
      - *python
      - *node
      - *install
      - *credentials
      - name: Open or update the adoption pull request
        run: magic-hermes-release adopt-upstream "$TAG"
        env:
          GH_TOKEN: ${{ github.token }}
          TAG: ${{ needs.route.outputs.tag }}
