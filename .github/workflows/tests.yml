name: Tests and release

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python run.py check

  # Tests that need Chromium, LibreOffice or PostgreSQL skip where the runner lacks it.
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-latest, python: "3.13" } # The download's Python.
          - { os: macos-latest, python: "3.13" }
          - { os: ubuntu-latest, python: "3.11" } # The oldest that discrim supports.
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python run.py test -q

  release:
    if: github.ref_type == 'tag'
    needs: [check, test]
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python run.py package
      - name: Attach the zip to the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          TAG: ${{ github.ref_name }}
        run: |
          zip="dist/discrim-${TAG#v}-windows.zip"
          if [ ! -f "$zip" ]; then
            echo "The tag $TAG is not the version in src/discrim/version.py." >&2
            exit 1
          fi
          # A release that was made on GitHub's own page exists already.
          gh release view "$TAG" >/dev/null 2>&1 ||
            gh release create "$TAG" --verify-tag --title "discrim ${TAG#v}" --notes "See CHANGELOG.md."
          gh release upload "$TAG" "$zip" --clobber
