// swift-tools-version: 6.0

import PackageDescription

#if os(Linux)
    let library: Target = .target(name: "CTokenloom", path: "Linux", sources: ["link.c"])
#else
    let library: Target = .binaryTarget(name: "CTokenloom", path: "CTokenloom.xcframework")
#endif

/// A module, and the layer that is generated for it.
func targets(_ module: String, generated: String) -> [Target] {
    let linking: [LinkerSetting] = [.linkedLibrary("iconv", .when(platforms: [.macOS, .iOS]))]
    return [
        .target(name: generated, dependencies: ["CTokenloom"], linkerSettings: linking),
        .target(name: module, dependencies: ["CTokenloom", .target(name: generated)]),
    ]
}

let package = Package(
    name: "Tokenloom",
    platforms: [.macOS(.v13), .iOS(.v16)],
    products: [
        .library(name: "Tokenizers", targets: ["Tokenizers"]),
        // Only loads a tokenizer's own file, encodes and decodes, for an app that must be small.
        .library(name: "TokenizersCore", targets: ["TokenizersCore"]),
    ],
    targets: [library] + targets("Tokenizers", generated: "TokenloomObjects")
        + targets("TokenizersCore", generated: "TokenloomCoreObjects")
)
