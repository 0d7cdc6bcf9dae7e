name: Simulate

on:
  schedule: [{ cron: "17 3 * * *" }]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # Each run takes seeds that no earlier one has. A failure prints the command that replays it.
  fresh-seeds:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: cargo run --profile speed --locked --package pontoon-sim -- --first "$((GITHUB_RUN_NUMBER * 10000))" --seeds 10000
