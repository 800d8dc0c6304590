import Foundation

/// A path as a `String`, or a file `URL`.
public protocol FileLocation: Sendable {
    /// The path in the file system.
    var filePath: String { get throws }
}

extension String: FileLocation {
    public var filePath: String { self }
}

extension URL: FileLocation {
    public var filePath: String {
        get throws {
            guard isFileURL || scheme == nil else {
                throw TokenizerError.invalidOption("\(absoluteString) is not a file URL")
            }
            return path
        }
    }
}

extension FileLocation {
    /// The path as the library takes it.
    var pathBytes: Data {
        get throws { Data(try filePath.utf8) }
    }
}
