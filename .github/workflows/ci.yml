name: CI

on:
  push:
    branches: [main, master]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      MAGIC_CONTEXT_PACKAGE_ROOT: ${{ github.workspace }}/tools/upstream/node_modules/@cortexkit/pi-magic-context
      MAGIC_HERMES_OLD_PACKAGE_ROOT: ${{ github.workspace }}/.cache/old/node_modules/@cortexkit/pi-magic-context
      # The tests marked `upstream` fail, rather than skip, without a copy.
      MAGIC_HERMES_REQUIRE_UPSTREAM: "1"
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          # The last is the default. The provenance wheel is also tested alone on 3.10.
          python-version: |
            3.10
            3.11
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Install the pinned Magic Context, and an older one to migrate from
        run: |
          npm install --prefix tools/upstream
          npm install --prefix .cache/old @cortexkit/pi-magic-context@0.33.0
      - run: .ci/run

  platforms:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: python tools/dev types
      - run: python tools/dev test packages/governor tests-e2e/hermes/test_doctor.py
