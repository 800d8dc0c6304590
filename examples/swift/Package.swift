// swift-tools-version: 6.0

import PackageDescription

let package = Package(
    name: "Examples",
    platforms: [.macOS(.v13)],
    // A link to bindings/swift. SwiftPM knows a package by its folder's name, and this one's is the same.
    dependencies: [.package(path: "Tokenloom")],
    targets: ["PretrainedTokenizerExample", "TrainingTokenizerExample"].map { name in
        .executableTarget(name: name, dependencies: [.product(name: "Tokenizers", package: "Tokenloom")], path: name)
    }
)
