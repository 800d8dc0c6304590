import Foundation

/// Asks the Hub for things: follows its redirects, and tries again after a passing failure.
struct HubClient {
    struct Reply {
        let answer: Transfer.Answer
        /// The commit that the Hub resolved the revision to.
        let commit: String?
    }

    private let hub: Hub
    private let endpoint: URL
    private let checkpoint: Checkpoint

    private static let maxRedirects = 10
    private static let longestWait: TimeInterval = 10

    init(_ hub: Hub, _ checkpoint: @escaping Checkpoint) throws {
        guard let endpoint = URL(string: hub.endpoint), endpoint.isHTTP else {
            throw TokenizerError.invalidOption("the Hub's endpoint \(hub.endpoint.debugDescription) is not an HTTP URL")
        }
        guard hub.token?.utf8.allSatisfy({ (0x21...0x7E).contains($0) }) ?? true else {
            throw TokenizerError.invalidOption("the Hub's token has a space, or a character that is not ASCII")
        }
        (self.hub, self.endpoint, self.checkpoint) = (hub, endpoint, checkpoint)
    }

    /// Fails with `hubUnavailable`, which names `what`, unless the Hub gives a final answer.
    func ask(_ method: String, _ path: [String], for what: String) throws -> Reply {
        var root = hub.endpoint[...]
        while root.last == "/" { root.removeLast() }
        guard let url = URL(string: ([String(root)] + path.map(\.percentEncoded)).joined(separator: "/")) else {
            throw TokenizerError.invalidOption("\(what) has no valid URL")
        }
        var attempt = 0
        while true {
            var wait = 0.25 * pow(2, Double(attempt))
            let reason: String
            do {
                let reply = try follow(method, from: url)
                guard [429, 500, 502, 503, 504].contains(reply.answer.status) else { return reply }
                reason = "the Hub answered HTTP \(reply.answer.status)"
                wait = reply.answer["Retry-After"].flatMap(UInt32.init).map(TimeInterval.init) ?? wait
            } catch let failure as Transfer.Failure {
                reason = failure.reason
            }
            guard attempt < hub.retries, wait <= Self.longestWait else {
                throw TokenizerError.hubUnavailable("\(what) could not be downloaded: \(reason)")
            }
            attempt += 1
            for _ in 0..<Int(wait / 0.05) {
                try checkpoint()
                Thread.sleep(forTimeInterval: 0.05)
            }
        }
    }

    private func follow(_ method: String, from start: URL) throws -> Reply {
        var url = start
        var commit: String?
        for _ in 0...Self.maxRedirects {
            try checkpoint()
            let isHub = url.origin == endpoint.origin
            let answer = try Transfer.run(method, url, token: isHub ? hub.token : nil, timeout: hub.timeout, checkpoint)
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
