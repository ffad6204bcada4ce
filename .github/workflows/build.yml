# Untried: this project has not yet been built on GitHub.
name: Build

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-24.04
    # The tests take MariaDB, libfaketime and Chromium from Debian.
    container:
      image: debian:12
      options: --init
    timeout-minutes: 75
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends bzip2 ca-certificates curl git procps
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # Installs the JDK and Maven, and calls mvn verify.
      - run: .ci/run
