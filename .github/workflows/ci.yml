name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  only-go:
    name: Go ${{ matrix.go }}, with no servers
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      matrix:
        go: ["1.25", stable]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # a test builds the release
      - uses: actions/setup-go@v5
        with:
          go-version: ${{ matrix.go }}
          cache-dependency-path: "**/go.sum"
      - run: go run ./examples/quickstart
      - run: go test work

  every-check:
    runs-on: ubuntu-24.04
    # The runner's own MySQL packages conflict with MariaDB's.
    container:
      image: golang:1.26-bookworm
      options: --init
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the API is compared with the release's
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: apt-get update -qq && apt-get install -y -qq bzip2
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/run
