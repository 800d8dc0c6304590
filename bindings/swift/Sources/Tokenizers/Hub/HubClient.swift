import Foundation

/// Asks the Hub for things: follows its redirects, and tries again after a passing failure.
struct HubClient {
    struct Reply {
        let answer: Transfer.Answer
        /// The commit that the Hub resolved the revision to.
        let commit: String?
    }

    private var hub: Hub
    private let endpoint: URL
    private let checkpoint: Checkpoint

    private static let maxRedirects = 10
    /// The statuses of a failure that may pass.
    private static let passing = [408, 429, 500, 502, 503, 504]
    /// The Hub counts requests in windows of this many seconds, so it asks for no longer a wait.
    private static let longestWait: TimeInterval = 300

    init(_ hub: Hub, _ checkpoint: @escaping Checkpoint) throws {
        guard let endpoint = URL(string: hub.endpoint), endpoint.isHTTP else {
            throw TokenizerError.invalidOption("the Hub's endpoint \(hub.endpoint.debugDescription) is not an HTTP URL")
        }
        guard hub.token?.utf8.allSatisfy({ (0x21...0x7E).contains($0) }) ?? true else {
            throw TokenizerError.invalidOption("the Hub's token has a space, or a character that is not ASCII")
        }
        (self.hub, self.endpoint, self.checkpoint) = (hub, endpoint, checkpoint)
    }

    /// A client that tries a question once, and gives the Hub these seconds at most.
    func once(within seconds: TimeInterval) -> HubClient {
        var client = self
        (client.hub.retries, client.hub.metadataTimeout) = (0, min(seconds, hub.metadataTimeout))
        return client
    }

    /// Fails with `hubUnavailable`, which names `what`, unless the Hub gives a final answer. The
    /// download of a `file` shows its progress.
    func ask(
        _ method: String, _ path: [String], for what: String, timeout: KeyPath<Hub, TimeInterval>, file: String? = nil
    ) throws -> Reply {
        var root = hub.endpoint[...]
        while root.last == "/" { root.removeLast() }
        guard let url = URL(string: ([String(root)] + path.map(\.percentEncoded)).joined(separator: "/")) else {
            throw TokenizerError.invalidOption("\(what) has no valid URL")
        }
        var attempt = 0
        while true {
            var wait: TimeInterval = 0
            let reason: String
            do {
                let label = hub.showsProgress ? file : nil
                let reply = try follow(method, from: url, timeout: hub[keyPath: timeout], label: label)
                guard Self.passing.contains(reply.answer.status) else { return reply }
                reason = "the Hub answered HTTP \(reply.answer.status)"
                wait = reply.answer.waitAskedFor
            } catch let failure as Transfer.Failure {
                reason = failure.reason
            }
            guard attempt < hub.retries, wait <= Self.longestWait else {
                throw TokenizerError.hubUnavailable("\(what) could not be downloaded: \(reason)")
            }
            wait += min(0.25 * pow(2, Double(attempt)), 8)
            attempt += 1
            for _ in 0..<Int(wait / 0.05) {
                try checkpoint()
                Thread.sleep(forTimeInterval: 0.05)
            }
        }
    }

    private func follow(_ method: String, from start: URL, timeout: TimeInterval, label: String?) throws -> Reply {
        var url = start
        var commit: String?
        for _ in 0...Self.maxRedirects {
            try checkpoint()
            let isHub = url.origin == endpoint.origin
            let answer = try Transfer.run(
                method, url, token: isHub ? hub.token : nil, timeout: timeout, label: label, checkpoint)
            commit = commit ?? answer["X-Repo-Commit"].flatMap { isHub && $0.isCommit ? $0 : nil }
            // HEAD asks only for the commit, and the store that keeps a large file may refuse it.
            let isAnswered = method == "HEAD" && commit != nil
            guard answer.isRedirect, !isAnswered, let location = answer["Location"] else {
                return Reply(answer: answer, commit: commit)
            }
            guard let next = URL(string: location, relativeTo: url)?.absoluteURL, next.isHTTP,
                next.scheme == "https" || url.scheme != "https"
            else {
                throw Transfer.Failure(reason: "it was redirected to an address that is invalid or less secure")
            }
            url = next
        }
        throw Transfer.Failure(reason: "it was redirected more than \(Self.maxRedirects) times")
    }
}

extension Transfer.Answer {
    /// In seconds. Every answer has `RateLimit`, which counts only once no request remains.
    fileprivate var waitAskedFor: TimeInterval {
        let reset = self["RateLimit"]?.firstMatch(of: #/;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)/#).map { String($0.1) }
        return (reset ?? self["Retry-After"]).flatMap { UInt64($0) }.map { TimeInterval($0) } ?? 0
    }
}

extension URL {
    fileprivate var isHTTP: Bool { ["http", "https"].contains(scheme) && host?.isEmpty == false }
    fileprivate var origin: [String?] { [scheme, host?.lowercased(), "\(port ?? (scheme == "https" ? 443 : 80))"] }
}

extension String {
    var isCommit: Bool { utf8.count == 40 && allSatisfy { $0.isASCII && $0.isHexDigit } }

    /// As one component of a URL's path.
    var percentEncoded: String {
        addingPercentEncoding(withAllowedCharacters: CharacterSet.urlPathAllowed.subtracting(["/"])) ?? self
    }
}
