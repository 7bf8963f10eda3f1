# Builds the command and the wheel for each platform, and attaches them to a draft release of the tag.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: cargo build --release --locked --bin schemarouter
      - name: Pack
        run: |
          mkdir dist
          program=schemarouter
          if [ "$RUNNER_OS" = Windows ]; then program=schemarouter.exe; fi
          tar -czf "dist/schemarouter-$RUNNER_OS-$RUNNER_ARCH.tar.gz" LICENSE -C target/release "$program"
      - run: pipx run maturin build --release --locked --manifest-path python/Cargo.toml --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist

  draft:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
