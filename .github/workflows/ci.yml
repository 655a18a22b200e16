name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run

  compilers:
    strategy:
      matrix:
        include:
          - { os: ubuntu-22.04, compiler: g++-11 }
          - { os: ubuntu-24.04, compiler: clang++-18 }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/compiler ${{ matrix.compiler }}

  dependencies:
    strategy:
      matrix:
        include:
          - { python: "3.10", age: oldest }
          - { python: "3.15", age: newest }
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: bash .ci/wheel python ${{ matrix.age }}
      - uses: actions/upload-artifact@v4
        if: matrix.age == 'oldest'
        with:
          name: sdist
          path: build/ci/wheel-oldest/dist/*.tar.gz

  wheels:
    if: github.ref_type == 'tag' || github.event_name == 'workflow_dispatch'
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install cibuildwheel==4.4.0
      - run: python -m cibuildwheel
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.os }}
          path: wheelhouse/*.whl
