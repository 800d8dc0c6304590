import Foundation

/// How to reach the Hugging Face Hub, and where to keep its files. The defaults come from the
/// variables of Python's `huggingface_hub`, read as it reads them.
///
/// Beside those named below, it reads `HF_TOKEN_PATH`, `XDG_CACHE_HOME`, and the older names
/// `HUGGING_FACE_HUB_TOKEN`, `HUGGINGFACE_HUB_CACHE` and `TRANSFORMERS_OFFLINE`. A switch is on if it
/// is `1`, `on`, `yes` or `true`, and both timeouts are ten seconds by default. On iOS the default cache
/// is in the app's caches folder. A token that has expired is not renewed.
public struct Hub: Sendable {
    /// The Hub's address, from `HF_ENDPOINT`.
    public var endpoint: String
    /// Sent to `endpoint` and to no other host. From `HF_TOKEN`, or else from `hf auth login`, unless
    /// `HF_HUB_DISABLE_IMPLICIT_TOKEN` is set.
    public var token: String?
    /// From `HF_HUB_CACHE` or `HF_HOME`. It is laid out as Python's, so the two share their files.
    public var cacheDirectory: URL
    /// Uses the cache alone. From `HF_HUB_OFFLINE`.
    public var isOffline: Bool
    /// The seconds of silence after which a download fails. From `HF_HUB_DOWNLOAD_TIMEOUT`.
    public var timeout: TimeInterval
    /// The same for asking which commit a revision is, or what a folder has. From `HF_HUB_ETAG_TIMEOUT`.
    public var metadataTimeout: TimeInterval
    /// Draws a bar for each download, if standard error is a terminal. `HF_HUB_DISABLE_PROGRESS_BARS` turns it off.
    public var showsProgress: Bool
    /// How often a request that may yet succeed is tried again.
    public var retries = 2

    public init(environment: [String: String] = ProcessInfo.processInfo.environment) {
        let variables = Variables(values: environment.filter { !$0.value.isEmpty })
        let caches = variables.path("XDG_CACHE_HOME") ?? variables.caches
        let home = variables.path("HF_HOME") ?? caches.appendingPathComponent("huggingface")
        let tokenFile = variables.path("HF_TOKEN_PATH") ?? home.appendingPathComponent("token")
        endpoint = variables.text("HF_ENDPOINT") ?? "https://huggingface.co"
        if !variables.isTrue("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
            token =
                variables.text("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN")
                ?? (try? String(contentsOf: tokenFile, encoding: .utf8))?.trimmed
        }
        cacheDirectory = variables.path("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE") ?? home.appendingPathComponent("hub")
        isOffline = variables.isTrue("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE")
        showsProgress = !variables.isTrue("HF_HUB_DISABLE_PROGRESS_BARS")
        timeout = variables.seconds("HF_HUB_DOWNLOAD_TIMEOUT")
        metadataTimeout = variables.seconds("HF_HUB_ETAG_TIMEOUT")
    }
}

extension Hub: CustomReflectable {
    /// Keeps the token out of logs.
    public var customMirror: Mirror {
        Mirror(self, children: ["endpoint": endpoint, "cacheDirectory": cacheDirectory, "isOffline": isOffline])
    }
}

/// Environment variables. Of several names, the first that is set counts.
private struct Variables {
    let values: [String: String]

    /// Python goes by `HOME`, and Foundation by the user's account, which a container may not match.
    private var home: String { values["HOME"] ?? NSHomeDirectory() }

    var caches: URL {
        #if os(macOS) || os(Linux)
            URL(fileURLWithPath: home).appendingPathComponent(".cache")
        #else
            URL.cachesDirectory
        #endif
    }

    func text(_ names: String...) -> String? { first(of: names)?.trimmed }

    func isTrue(_ names: String...) -> Bool { ["1", "on", "yes", "true"].contains(first(of: names)?.lowercased()) }

    func seconds(_ name: String) -> TimeInterval {
        text(name).flatMap(TimeInterval.init).flatMap { $0 > 0 ? $0 : nil } ?? 10
    }

    /// With `~`, `$NAME` and `${NAME}` expanded. A name that is not set stays as it is written.
    func path(_ names: String...) -> URL? {
        guard var path = first(of: names) else { return nil }
        if path == "~" || path.hasPrefix("~/") {
            path = home + path.dropFirst()
        } else if path.hasPrefix("~") {
            path = NSString(string: path).expandingTildeInPath
        }
        let expanded = path.replacing(#/\$(?:([A-Za-z0-9_]+)|\{([^}]*)\})/#) { match in
            values[String(match.1 ?? match.2 ?? "")] ?? String(match.0)
        }
        return URL(fileURLWithPath: expanded)
    }

    private func first(of names: [String]) -> String? { names.compactMap { values[$0] }.first }
}

extension String {
    /// Without the white space around it, or nil if nothing else is there.
    var trimmed: String? {
        let text = trimmingCharacters(in: .whitespacesAndNewlines)
        return text.isEmpty ? nil : text
    }
}
