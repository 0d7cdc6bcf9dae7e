name: Dependencies

on:
  schedule: [{ cron: "47 3 * * *" }]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # A crate that depends on Pontoon ignores our lockfile, so it gets the newest versions that our manifests allow.
  newest:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: cargo update
      - run: cargo check --package pontoon
