# Builds the archives, wheels and npm tarballs. A tag drafts a GitHub release with them; nothing goes to a registry.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { platform: darwin-x64, runner: macos-15-intel, target: x86_64-apple-darwin }
          - { platform: darwin-arm64, runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      PLATFORM: ${{ matrix.platform }}
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust and maturin
        run: |
          rustup toolchain install 1.100.1 --profile minimal --target "$TARGET"
          rustup default 1.100.1
          pipx install maturin==1.17.3
      - name: Build for Linux
        if: runner.os == 'Linux'
        env:
          TARGET_CC: musl-gcc
        # The binary is static, so one wheel serves both C libraries.
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          maturin build --release --target "$TARGET" --out dist --compatibility manylinux2014 musllinux_1_1
      - name: Build for macOS
        if: runner.os == 'macOS'
        run: maturin build --release --target "$TARGET" --out dist
      - name: Try the binary, and archive it
        run: |
          mkdir donegate
          unzip -j dist/*.whl '*/scripts/donegate' -d donegate
          chmod +x donegate/donegate
          scripts/demo donegate/donegate
          cp README.md LICENSE-* donegate
          tar -czf "dist/donegate-$PLATFORM.tar.gz" donegate
      - uses: actions/upload-artifact@v4
        with:
          name: build-${{ matrix.platform }}
          path: dist

  release:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Pack the crate and the npm packages
        run: |
          rustup toolchain install 1.100.1 --profile minimal
          rustup default 1.100.1
          cargo package --locked
          cp target/package/donegate-*.crate dist
          builds=()
          for platform in linux-x64 linux-arm64 darwin-x64 darwin-arm64; do
            mkdir "target/$platform"
            tar -xzf "dist/donegate-$platform.tar.gz" -C "target/$platform"
            builds+=("$platform=target/$platform/donegate/donegate")
          done
          packaging/npm/pack.js dist "${builds[@]}"
          (cd dist && sha256sum -- donegate* >SHA256SUMS)
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist
      - name: Draft the release
        if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          if [ ! -e "dist/donegate-${GITHUB_REF_NAME#v}.crate" ]; then
            echo "::error::The tag is not the version in Cargo.toml."
            exit 1
          fi
          gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --notes-file CHANGELOG.md
