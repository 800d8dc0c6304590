// swift-tools-version: 6.0

// For working on Tokenloom. Apps take the package of `make swift-package`, whose manifest is in
// Distribution.
//
// Run `make release` first: it builds the library, and generates CTokenloom's headers and the
// whole of TokenloomObjects.

import Foundation
import PackageDescription

let root = URL(fileURLWithPath: Context.packageDirectory).resolvingSymlinksInPath()
let libraries = root.deletingLastPathComponent().appendingPathComponent("c/lib").path

// `make xcframework` leaves a static library for each Apple platform. Without those, programs load
// the shared library from where it was built, or else from beside their executable.
let framework = "CTokenloom.xcframework"
let hasFramework = FileManager.default.fileExists(atPath: root.appendingPathComponent(framework).path)
let library: Target =
    hasFramework
    ? .binaryTarget(name: "CTokenloom", path: framework) : .systemLibrary(name: "CTokenloom")
let linking: [LinkerSetting] =
    hasFramework
    ? [.linkedLibrary("iconv")]
    : [
        .linkedLibrary("tokenloom"),
        .unsafeFlags(["-L", libraries, "-Xlinker", "-rpath", "-Xlinker", libraries]),
    ]

let package = Package(
    name: "Tokenloom",
    platforms: [.macOS(.v13), .iOS(.v16)],
    products: [.library(name: "Tokenizers", targets: ["Tokenizers"])],
    targets: [
        library,
        .target(name: "TokenloomObjects", dependencies: ["CTokenloom"], linkerSettings: linking),
        .target(name: "Tokenizers", dependencies: ["CTokenloom", "TokenloomObjects"]),
        .testTarget(name: "TokenizersTests", dependencies: ["Tokenizers"]),
        .executableTarget(name: "Parity", dependencies: ["Tokenizers"], path: "Tools/Parity"),
        .executableTarget(name: "HubScenarios", dependencies: ["Tokenizers"], path: "Tools/HubScenarios"),
        .executableTarget(name: "Benchmark", dependencies: ["Tokenizers"], path: "Tools/Benchmark"),
    ]
)
