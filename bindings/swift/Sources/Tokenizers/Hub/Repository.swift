import Foundation

/// One revision of a model on the Hub.
struct Repository {
    /// The files to get next, given those that were tried and those that were found. A name that
    /// ends in `/` is a folder of chat templates.
    typealias Plan = (_ tried: [String], _ found: [String]) -> [String]

    private let name: String
    private let revision: String
    private let isOffline: Bool
    private let client: HubClient
    private let cache: RepositoryCache

    init(_ name: String, revision: String, authToken: String?, hub: Hub, _ checkpoint: @escaping Checkpoint) throws {
        // Both become paths in the cache.
        let parts = name.components(separatedBy: "/")
        let isPlain = name.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || "-_./".contains($0)) }
        guard isPlain, parts.count <= 2, parts.allSatisfy(\.isFileName), !name.contains("--") else {
            throw TokenizerError.hubNotFound("\(name.debugDescription) is not a repository's name, like owner/model")
        }
        guard revision.components(separatedBy: "/").allSatisfy(\.isFileName) else {
            throw TokenizerError.hubNotFound("\(revision.debugDescription) is not a branch, a tag or a commit")
        }
        var hub = hub
        hub.token = authToken ?? hub.token
        (self.name, self.revision, isOffline) = (name, revision, hub.isOffline)
        client = try HubClient(hub, checkpoint)
        cache = RepositoryCache(of: name, in: hub.cacheDirectory)
    }

    /// A folder with those of the plan's files that exist, from the cache if the Hub is out of reach.
    func fetch(_ plan: Plan) throws -> URL {
        if isOffline {
            if let folder = cached(plan) { return folder }
            throw TokenizerError.hubUnavailable("the cache lacks files of \(name), and HF_HUB_OFFLINE is set")
        }
        do {
            return try download(plan)
        } catch TokenizerError.hubUnavailable(let reason) {
            guard let folder = cached(plan) else { throw TokenizerError.hubUnavailable(reason) }
            warn(["\(reason); the cached files are used"])
            return folder
        }
    }

    /// Stands for the commit where a mirror names none. Its files are downloaded each time.
    private var unversioned: String { "unversioned-\(revision.percentEncoded)" }

    /// A folder counts only if every file is known to be there or not to exist. One that merely
    /// lacks its config would load, and give other ids.
    private func cached(_ plan: Plan) -> URL? {
        let commit = revision.isCommit ? revision : cache.commit(of: revision) ?? unversioned
        var isComplete = true
        let found = follow(plan) { file in
            let has = cache.has(file, at: commit)
            if has == nil, !file.hasSuffix("/") { isComplete = false }
            return has ?? false
        }
        return isComplete && !found.isEmpty ? cache.folder(at: commit) : nil
    }

    private func download(_ plan: Plan) throws -> URL {
        var commit = revision.isCommit ? revision : nil
        var downloads: [(file: String, contents: Data?)] = []
        func get(_ file: String) throws -> Bool {
            commit = try commit ?? request("HEAD", file, at: revision).commit
            if let commit, let has = cache.has(file, at: commit) { return has }
            var reply = try request("GET", file, at: revision)
            if let commit, let newer = reply.commit, newer != commit {
                // The branch has moved since the first file, and they must all belong together.
                reply = try request("GET", file, at: commit)
            }
            commit = commit ?? reply.commit
            downloads.append((file, reply.contents))
            return reply.contents != nil
        }
        let found = try follow(plan) { file in
            try (file.hasSuffix("/") ? templates(in: file) : [file]).map(get).contains(true)
        }
        guard !found.isEmpty else {
            let wanted = plan([], []).joined(separator: ", ")
            throw TokenizerError.hubNotFound("the Hub has no \(wanted) of \(name) at revision \(revision)")
        }
        for (file, contents) in downloads { try cache.store(contents, as: file, at: commit ?? unversioned) }
        if let commit, commit != revision { try cache.point(revision, at: commit) }
        return cache.folder(at: commit ?? unversioned)
    }

    /// Tries each file of the plan, and returns those that were found.
    private func follow(_ plan: Plan, _ find: (String) throws -> Bool) rethrows -> [String] {
        var (tried, found) = ([String](), [String]())
        while case let files = plan(tried, found), !files.isEmpty {
            found += try files.filter(find)
            tried += files
        }
        return found
    }

    /// The templates in a folder. A mirror that lists no folders has none.
    private func templates(in folder: String) throws -> [String] {
        struct Entry: Decodable {
            let path: String
        }
        let path = ["api", "models"] + name.components(separatedBy: "/") + ["tree", revision, String(folder.dropLast())]
        let answer = try client.ask("GET", path, for: "the list of \(folder) of \(name)").answer
        let entries = (try? JSONDecoder().decode([Entry].self, from: answer.body)) ?? []
        return entries.map(\.path).filter {
            $0.hasPrefix(folder) && $0.hasSuffix(".jinja") && String($0.dropFirst(folder.count)).isFileName
        }
    }

    /// The contents are nil if the repository has no such file.
    private func request(
        _ method: String, _ file: String, at revision: String
    ) throws -> (contents: Data?, commit: String?) {
        let what = "\(file) of \(name)"
        let path = name.components(separatedBy: "/") + ["resolve", revision] + file.components(separatedBy: "/")
        let reply = try client.ask(method, path, for: what)
        let logIn = "pass authToken or set HF_TOKEN"
        // The cache keeps an answer for good, so one that may not be the Hub's own is a failure.
        switch (reply.answer.status, reply.answer["X-Error-Code"]) {
        case (200, _) where reply.commit == nil && reply.answer.response.mimeType == "text/html":
            throw TokenizerError.hubUnavailable(
                "\(what) could not be downloaded: the answer is a web page, as from a network that wants a login")
        case (200, _):
            return (reply.answer.body, reply.commit)
        case (_, "RepoNotFound"):
            throw TokenizerError.hubNotFound("the Hub has no repository \(name); if it is private, \(logIn)")
        case (_, "RevisionNotFound"):
            throw TokenizerError.hubNotFound("\(name) has no revision \(revision)")
        case (_, "GatedRepo"):
            throw TokenizerError.hubAccessDenied("\(name) is gated: accept its terms on the Hub, then \(logIn)")
        case (404, let code) where code == "EntryNotFound" || reply.commit == nil:
            return (nil, reply.commit)
        case (let status, _) where method == "HEAD" && (reply.answer.isRedirect || [405, 501].contains(status)):
            return (nil, reply.commit)
        case (let status, _) where status == 401 || status == 403:
            throw TokenizerError.hubAccessDenied(
                "the Hub refused \(what) (HTTP \(status)): check the name, or \(logIn)")
        case (let status, _):
            throw TokenizerError.hubUnavailable("\(what) could not be downloaded: the Hub answered HTTP \(status)")
        }
    }
}

extension String {
    /// Whether, as part of a path, it names something inside the folder before it.
    fileprivate var isFileName: Bool {
        utf8.first.map { $0 != UInt8(ascii: ".") } == true && !utf8.contains { $0 < 0x20 || $0 == UInt8(ascii: "/") }
    }
}
