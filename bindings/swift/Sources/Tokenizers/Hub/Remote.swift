import Foundation

/// A repository on the Hub. Only the Hub's own "not found" says that a file is absent; anything
/// else that goes wrong is thrown.
struct Remote {
    /// The one failure for which no cached copy stands in.
    struct NoSuchRevision: Error {}

    /// What a revision stands for.
    enum Resolution {
        case commit(String)
        /// A plain file server names no commit.
        case unversioned
    }

    let name: String
    let client: HubClient

    /// The statuses with which a Hub says that it has no such folder, or never lists any.
    private static let unlisted = [400, 404, 405, 501]
    private static let refusing = [401, 403]

    /// Nil if the Hub knows none of the files. Some mirrors name the commit only with one that they have.
    func resolve(_ revision: String, by files: [String]) throws -> Resolution? {
        for file in files {
            let reply = try request("HEAD", file, at: revision)
            if let commit = reply.commit { return .commit(commit) }
            if reply.answer.status != 404 { return .unversioned }
        }
        return nil
    }

    /// Nil if the repository has no such file.
    func contents(of file: String, at revision: String) throws -> Data? {
        let answer = try request("GET", file, at: revision).answer
        return answer.status == 200 ? answer.body : nil
    }

    /// The names of the templates in a folder, or nil if the Hub refuses this user the list.
    func templates(in folder: String, at revision: String) throws -> [String]? {
        struct Entry: Decodable {
            let path: String
        }
        let what = "the list of \(folder) of \(name)"
        let path = ["api", "models"] + name.pathParts + ["tree", revision] + folder.pathParts
        let answer = try client.ask("GET", path, for: what, timeout: \.metadataTimeout).answer
        if Self.unlisted.contains(answer.status) { return [] }
        if Self.refusing.contains(answer.status) { return nil }
        guard answer.status == 200, let entries = try? JSONDecoder().decode([Entry].self, from: answer.body) else {
            throw TokenizerError.hubUnavailable(
                "\(what) could not be downloaded: the Hub answered HTTP \(answer.status), with no list")
        }
        return templateNames(among: entries.map(\.path), in: folder)
    }

    /// The reply has the file, or says that there is none, or to `HEAD` that it is elsewhere.
    private func request(_ method: String, _ file: String, at revision: String) throws -> HubClient.Reply {
        let what = "\(file) of \(name)"
        let path = name.pathParts + ["resolve", revision] + file.pathParts
        let reply = try client.ask(
            method, path, for: what, timeout: method == "HEAD" ? \.metadataTimeout : \.timeout, file: file)
        let logIn = "pass authToken or set HF_TOKEN"
        // The cache keeps an answer for good, so one that may not be the Hub's own is a failure.
        switch (reply.answer.status, reply.answer["X-Error-Code"]) {
        case (200, _) where reply.commit == nil && reply.answer.response.mimeType == "text/html":
            throw TokenizerError.hubUnavailable(
                "\(what) could not be downloaded: the answer is a web page, as from a network that wants a login")
        case (200, _):
            return reply
        case (_, "RepoNotFound"):
            throw TokenizerError.hubNotFound("the Hub has no repository \(name); if it is private, \(logIn)")
        case (_, "RevisionNotFound"):
            throw NoSuchRevision()
        case (_, "GatedRepo"):
            throw TokenizerError.hubAccessDenied("\(name) is gated: accept its terms on the Hub, then \(logIn)")
        case (404, let code) where code == "EntryNotFound" || reply.commit == nil:
            return reply
        case (let status, _) where method == "HEAD" && (reply.answer.isRedirect || [405, 501].contains(status)):
            return reply
        case (let status, _) where status == 401 || status == 403:
            throw TokenizerError.hubAccessDenied(
                "the Hub refused \(what) (HTTP \(status)): check the name, or \(logIn)")
        case (let status, _):
            throw TokenizerError.hubUnavailable("\(what) could not be downloaded: the Hub answered HTTP \(status)")
        }
    }
}

/// The names of those paths that are templates, directly in the folder, which ends in `/`.
func templateNames(among paths: some Sequence<String>, in folder: String) -> [String] {
    paths.filter { $0.hasPrefix(folder) }.map { String($0.dropFirst(folder.count)) }
        .filter { $0.isFileName && $0.lowercased().hasSuffix(".jinja") }
}

extension String {
    var pathParts: [String] { split(separator: "/").map(String.init) }

    /// Whether, as part of a path, it names something inside the folder before it.
    var isFileName: Bool {
        utf8.first.map { $0 != UInt8(ascii: ".") } == true && !utf8.contains { $0 < 0x20 || $0 == UInt8(ascii: "/") }
    }
}
