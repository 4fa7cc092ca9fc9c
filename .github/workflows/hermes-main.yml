name: Hermes' main branch

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          path: magic-hermes
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          repository: NousResearch/hermes-agent
          ref: main
          path: hermes
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Install Hermes from its lock file, on the Python that it asks for
        working-directory: hermes
        run: |
          pipx install uv
          uv sync --frozen --compile-bytecode --extra anthropic --extra bedrock --extra mcp --extra messaging
      - name: Add our wheels and the tests' libraries
        working-directory: magic-hermes
        run: >
          uv pip install --no-sources --python ../hermes/.venv
          $(dirname packages/*/pyproject.toml | sed 's/^/--editable /')
          hatchling hypothesis pytest pytest-timeout pytest-xdist pyyaml uv
      - name: Run the tests that need Hermes
        working-directory: magic-hermes
        run: ../hermes/.venv/bin/pytest -n auto packages/plugin packages/governor/tests/providers tests-e2e
