# Publishes the Swift package for the version in Cargo.toml. Its tag, such as 0.1.0, is on a commit
# that has only the package, so an app depends on this repository's URL and needs no Rust.
name: Release

on: workflow_dispatch

permissions:
  contents: read

jobs:
  linux:
    strategy:
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: make swift-package
      - uses: actions/upload-artifact@v4
        with:
          name: swift-${{ matrix.os }}
          path: target/swift/Tokenloom/Linux/*.a
          if-no-files-found: error

  publish:
    needs: linux
    runs-on: macos-15
    timeout-minutes: 120
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: swift-*
          path: target/linux
          merge-multiple: true
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - name: Build the XCFramework, and test the package with it
        run: |
          make swift-package
          swift build --package-path target/swift/Tokenloom
          env -u CI swift test --package-path bindings/swift
      - name: Tag the package, and attach the XCFramework to its release
        run: |
          version=$(git -C target/swift/Tokenloom tag)
          framework=CTokenloom.xcframework.zip
          .venv/bin/python bindings/swift/package.py target/publish/Tokenloom --libraries target/linux/*.a \
              --framework-url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$version/$framework"
          git fetch target/publish/Tokenloom tag "$version"
          git push origin tag "$version"
          gh release create "$version" "target/publish/$framework" --verify-tag --notes "Built from $GITHUB_SHA."
