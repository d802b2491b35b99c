name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # Earlier releases are built from their commits.
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0 # Sandboxes, containers and the tests of a full disk use user namespaces.
      - run: sudo apt-get update && sudo apt-get install -y bubblewrap podman runc uidmap busybox-static nftables
      - run: .ci/run
