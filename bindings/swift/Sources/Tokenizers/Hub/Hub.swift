import Foundation

/// How to reach the Hugging Face Hub, and where to keep its files.
public struct Hub: Sendable {
    /// The Hub's address, from `HF_ENDPOINT`.
    public var endpoint: String
    /// Sent to `endpoint` and to no other host. From `HF_TOKEN`, or else from `hf auth login`.
    public var token: String?
    /// From `HF_HUB_CACHE` or `HF_HOME`. It is laid out as Python's, so the two share their files.
    public var cacheDirectory: URL
    /// Uses the cache alone. From `HF_HUB_OFFLINE`.
    public var isOffline: Bool
    /// The seconds of silence after which a download fails. From `HF_HUB_DOWNLOAD_TIMEOUT`.
    public var timeout: TimeInterval
    /// How often a download that may yet succeed is tried again.
    public var retries = 2

    public init(environment: [String: String] = ProcessInfo.processInfo.environment) {
        func text(_ name: String) -> String? { Self.trimmed(environment[name]) }
        func folder(_ name: String) -> URL? {
            text(name).map { URL(fileURLWithPath: NSString(string: $0).expandingTildeInPath) }
        }
        let caches = folder("XDG_CACHE_HOME") ?? Self.caches(of: folder("HOME"))
        let home = folder("HF_HOME") ?? caches.appendingPathComponent("huggingface")
        let tokenFile = folder("HF_TOKEN_PATH") ?? home.appendingPathComponent("token")
        endpoint = text("HF_ENDPOINT") ?? "https://huggingface.co"
        token = text("HF_TOKEN") ?? Self.trimmed(try? String(contentsOf: tokenFile, encoding: .utf8))
        cacheDirectory = folder("HF_HUB_CACHE") ?? home.appendingPathComponent("hub")
        isOffline = ["1", "on", "yes", "true"].contains(text("HF_HUB_OFFLINE")?.lowercased())
        timeout = text("HF_HUB_DOWNLOAD_TIMEOUT").flatMap(TimeInterval.init) ?? 10
    }

    /// Python goes by `HOME`, and Foundation by the user's account, which a container may not match.
    private static func caches(of home: URL?) -> URL {
        #if os(macOS) || os(Linux)
            (home ?? URL(fileURLWithPath: NSHomeDirectory())).appendingPathComponent(".cache")
        #else
            URL.cachesDirectory
        #endif
    }

    private static func trimmed(_ text: String?) -> String? {
        text.map { $0.trimmingCharacters(in: .whitespacesAndNewlines) }.flatMap { $0.isEmpty ? nil : $0 }
    }
}

extension Hub: CustomReflectable {
    /// Keeps the token out of logs.
    public var customMirror: Mirror {
        Mirror(self, children: ["endpoint": endpoint, "cacheDirectory": cacheDirectory, "isOffline": isOffline])
    }
}
