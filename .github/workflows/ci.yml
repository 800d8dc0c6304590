name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    # The corpora come from Debian's packages, and so does Swift, in a chroot with mounts.
    container:
      image: debian:12
      options: --privileged
    timeout-minutes: 45
    steps:
      - run: apt-get update -qq && apt-get install -qq --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: ~/.cache/tokenloom-test-data
          key: test-data-${{ hashFiles('benchmarks/data/*.py') }}
      - run: .ci/run
        env:
          TOKENLOOM_WITHOUT_SHARED: "1"

  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-14, windows-2022]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - name: Build the source archive, and the wheel from it
        run: pipx run build
      - name: Tag the wheel with the C library that it needs
        if: runner.os == 'Linux'
        run: |
          python -m pip install auditwheel patchelf  # Ubuntu 22.04's patchelf is too old for it.
          auditwheel repair --wheel-dir dist dist/*.whl
          rm dist/*-linux_*.whl
      - name: Train, save, load, encode and decode with the wheel
        run: |
          python -m pip install dist/*.whl
          python -X utf8 examples/python/demo.py
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.os }}
          path: dist
