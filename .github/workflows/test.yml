name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  cpu:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    env:
      TILM_DEVICE: cpu
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - run: sudo apt-get update && sudo apt-get install -y --no-install-recommends texlive-latex-recommended
      - run: python install.py --cpu
      - run: make test

  # As a student would: start from a Python that is too new, and let install.py get another.
  laptops:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-latest, bin: .venv/Scripts }
          - { os: macos-latest, bin: .venv/bin }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - run: python install.py
      - run: ${{ matrix.bin }}/python -m pytest -q -m "not slow"
      - run: ${{ matrix.bin }}/tilm replicate --only 1

  versions:
    strategy:
      fail-fast: false
      matrix:
        end: [newest, lowest]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python install.py --cpu
      - run: make test-${{ matrix.end }}

  # The repository variable GPU_RUNNER holds the label of a runner with a CUDA device.
  # Pull requests never reach it, since they could run a stranger's code on that machine.
  gpu:
    if: vars.GPU_RUNNER != '' && github.event_name != 'pull_request'
    runs-on: ${{ vars.GPU_RUNNER }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make test-gpu
