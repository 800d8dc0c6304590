#!/bin/sh
# Builds CTokenloom.xcframework, with a static library for macOS, iOS and the iOS simulator.
# `make xcframework` runs this once the headers exist. Package.swift then prefers the framework.
set -eu
cd "$(dirname "$0")/../.."
command -v xcodebuild >/dev/null || { echo "Missing: Xcode, which runs only on macOS" >&2; exit 1; }

# As Package.swift has them.
export MACOSX_DEPLOYMENT_TARGET=13 IPHONEOS_DEPLOYMENT_TARGET=16
framework=bindings/swift/CTokenloom.xcframework
headers=target/xcframework/include

# slice NAME TARGET... joins one platform's architectures into one library.
slice() {
    library=target/xcframework/$1/libtokenloom.a
    shift
    archives=
    for target; do
        rustup target add "$target"
        cargo rustc --locked --profile compact --package tokenloom-ffi --lib --crate-type staticlib \
            --target "$target" --target-dir target
        archives="$archives target/$target/compact/libtokenloom.a"
    done
    mkdir -p "$(dirname "$library")"
    # shellcheck disable=SC2086 # one word per archive
    lipo -create $archives -output "$library"
    slices="${slices:-} -library $library -headers $headers"
}

slice macos aarch64-apple-darwin x86_64-apple-darwin
slice ios aarch64-apple-ios
slice ios-simulator aarch64-apple-ios-sim x86_64-apple-ios

# Xcode copies every framework's headers into one folder, so ours get a folder of their own.
rm -rf "$framework" "$headers"
mkdir -p "$headers"
cp -R bindings/swift/Sources/CTokenloom "$headers"
# shellcheck disable=SC2086 # one word per argument
xcodebuild -create-xcframework $slices -output "$framework"
