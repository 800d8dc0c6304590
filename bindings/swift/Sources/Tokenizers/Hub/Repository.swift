import Foundation
internal import TokenloomObjects

/// One revision of a model on the Hub, or a folder inside it. Its files all come from one commit.
///
/// The cache serves by itself only if each essential file is there or is known not to exist: a folder
/// that merely lacks one would give other ids. tests/cases/hub.json holds Python to the same rules.
struct Repository {
    /// The names to get next, given those that were tried and those that were found. A name that
    /// ends in `/` is a folder of chat templates.
    typealias Plan = (_ tried: [String], _ found: [String]) -> [String]
    private typealias Survey = [(path: String, state: Snapshot.State)]

    private let name: String
    private let revision: String
    /// Empty, or ending in `/`.
    private let subfolder: String
    private let isOffline: Bool
    private let remote: Remote
    private let cache: RepositoryCache

    /// The seconds that the Hub has to name a newer commit, when the cache could serve without it.
    private static let patience: TimeInterval = 3

    init(
        _ name: String, revision: String, subfolder: String = "", authToken: String?, hub: Hub,
        _ checkpoint: @escaping Checkpoint
    ) throws {
        // All three become paths in the cache.
        let parts = name.components(separatedBy: "/")
        let isPlain = name.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || "-_./".contains($0)) }
        guard isPlain, parts.count <= 2, parts.allSatisfy(\.isFileName), !name.contains("--") else {
            throw TokenizerError.hubNotFound("\(name.debugDescription) is not a repository's name, like owner/model")
        }
        guard revision.components(separatedBy: "/").allSatisfy(\.isFileName) else {
            throw TokenizerError.hubNotFound("\(revision.debugDescription) is not a branch, a tag or a commit")
        }
        guard !subfolder.hasPrefix("/"), !subfolder.pathParts.contains("..") else {
            throw TokenizerError.invalidOption(
                "subfolder \(subfolder.debugDescription) is not a folder inside a repository")
        }
        var hub = hub
        hub.token = authToken ?? hub.token
        (self.name, self.revision, isOffline) = (name, revision, hub.isOffline)
        self.subfolder = subfolder.pathParts.filter { $0 != "." }.map { $0 + "/" }.joined()
        remote = Remote(name: name, client: try HubClient(hub, checkpoint))
        cache = RepositoryCache(of: name, in: hub.cacheDirectory)
    }

    /// The folder in the cache that has those of the plan's files that exist.
    func fetch(_ plan: Plan) throws -> URL {
        let cached = cache.snapshot(at: revision.isCommit ? revision : cache.commit(of: revision) ?? unversioned)
        let survey = survey(plan, in: cached)
        if isOffline {
            try checkOffline(plan, survey)
            return folder(of: cached)
        }
        let unknown = survey.filter { $0.state == .unknown }.map(\.path)
        // transformers records the absences that matter most, and no others.
        let canServe =
            Set(survey.map(\.state)).subtracting([.absent, .unknown]) == [.present]
            && Set(essentialFiles().map { subfolder + $0 }).isDisjoint(with: unknown)
        if canServe, revision.isCommit, unknown.isEmpty { return folder(of: cached) }
        let latest: Snapshot?
        do {
            latest = try download(plan, inHaste: canServe)
        } catch is Remote.NoSuchRevision {
            throw TokenizerError.hubNotFound("\(name) has no revision \(revision)")
        } catch let error as TokenizerError where canServe && error.isFromHub {
            let doubt = unknown.isEmpty ? "" : ", which may lack \(unknown.joined(separator: ", "))"
            warn(["\(error); the cached files are used\(doubt)"])
            return folder(of: cached)
        }
        guard let latest else { throw notFound(plan) }
        return folder(of: latest)
    }

    /// Stands for the commit where a mirror names none. Its files are downloaded each time.
    private var unversioned: String { "unversioned-\(revision.percentEncoded)" }

    private func folder(of snapshot: Snapshot) -> URL {
        subfolder.pathParts.reduce(snapshot.folder) { $0.appendingPathComponent($1) }
    }

    /// What the cache knows of each of the plan's paths.
    private func survey(_ plan: Plan, in snapshot: Snapshot) -> Survey {
        var survey = Survey()
        follow(plan) { paths in
            let round = expanded(paths, snapshot.templates).map { (path: $0, state: snapshot.state(of: $0)) }
            survey += round
            return round.filter { $0.state == .present }.map(\.path)
        }
        return survey
    }

    /// Other tools do not record every absence, so what they left is taken as it is, with a warning,
    /// unless the first file is in doubt.
    private func checkOffline(_ plan: Plan, _ survey: Survey) throws {
        let unknown = survey.filter { $0.state == .unknown }.map(\.path)
        let lacking = survey.first {
            [.listed, .asked].contains($0.state) || ($0.state == .unknown && $0.path == survey.first?.path)
        }
        if let lacking {
            throw TokenizerError.hubUnavailable(
                "\(lacking.path) of \(name) is not in the cache, and HF_HUB_OFFLINE is set")
        }
        guard survey.contains(where: { $0.state == .present }) else { throw notFound(plan) }
        guard !unknown.isEmpty else { return }
        warn([
            "\(name) is loaded without \(unknown.joined(separator: ", ")): the cache does not say whether they "
                + "exist. Load it once with the Hub in reach"
        ])
    }

    /// The commit that the Hub has for the revision, or nil if that has none of the plan's files.
    private func download(_ plan: Plan, inHaste: Bool) throws -> Snapshot? {
        let asker = inHaste ? Remote(name: name, client: remote.client.once(within: Self.patience)) : remote
        guard let resolution = try asker.resolve(revision, by: files(of: plan)) else { throw notFound(plan) }
        var commit: String?
        if case .commit(let named) = resolution { commit = named }
        if revision.isCommit { commit = revision }
        guard let snapshot = try fill(plan, at: commit) else { return nil }
        // Only now, so that a download that fails leaves the commit before it in use.
        if let commit { cache.point(revision, at: commit) }
        return snapshot
    }

    /// Downloads what the cache lacks of a commit, and stores it once all of it has come.
    private func fill(_ plan: Plan, at commit: String?) throws -> Snapshot? {
        let (snapshot, source) = (cache.snapshot(at: commit ?? unversioned), commit ?? revision)
        var downloads: [(file: String, contents: Data?)] = []
        func templates(in folder: String) throws -> [String] {
            if commit != nil, !snapshot.wasRefused(folder), let names = snapshot.templates(in: folder) {
                return names
            }
            let names = try remote.templates(in: folder, at: source)
            snapshot.record(templates: names, in: folder)
            return names ?? []
        }
        func get(_ file: String) throws -> Bool {
            let state = commit == nil ? .unknown : snapshot.state(of: file)
            if state == .present || state == .absent { return state == .present }
            let contents = try remote.contents(of: file, at: source)
            if contents == nil, state == .listed {
                throw TokenizerError.hubUnavailable(
                    "the Hub has \(file) of \(name) at commit \(source), and did not send it")
            }
            downloads.append((file, contents))
            return contents != nil
        }
        let found = try follow(plan) { paths in
            for path in paths where snapshot.state(of: path) == .unknown { snapshot.record(asked: path) }
            return try expanded(paths, templates).filter(get)
        }
        guard !found.isEmpty else { return nil }
        for (file, contents) in downloads { try snapshot.store(contents, as: file) }
        return snapshot
    }

    /// Gives `find` each round of the plan's paths, and returns the names that it found.
    @discardableResult
    private func follow(_ plan: Plan, _ find: ([String]) throws -> [String]) rethrows -> [String] {
        var (tried, found) = ([String](), [String]())
        while case let names = plan(tried, found), !names.isEmpty {
            tried += names
            found += try find(names.map { subfolder + $0 }).map { String($0.dropFirst(subfolder.count)) }
        }
        return found
    }

    /// The paths, with each folder whose templates are known replaced by them.
    private func expanded(_ paths: [String], _ templates: (String) throws -> [String]?) rethrows -> [String] {
        var seen = Set<String>()
        let files = try paths.flatMap { path in
            try (path.hasSuffix("/") ? templates(path) : nil)?.map { path + $0 } ?? [path]
        }
        return files.filter { seen.insert($0).inserted }
    }

    /// Every path that the plan tries while it finds nothing.
    private func files(of plan: Plan) -> [String] {
        var files: [String] = []
        follow(plan) { paths in
            files += paths.filter { !$0.hasSuffix("/") }
            return []
        }
        return files
    }

    private func notFound(_ plan: Plan) -> TokenizerError {
        .hubNotFound("the Hub has no \(files(of: plan).joined(separator: ", ")) of \(name) at revision \(revision)")
    }
}

extension TokenizerError {
    fileprivate var isFromHub: Bool {
        switch self {
        case .hubNotFound, .hubAccessDenied, .hubUnavailable: true
        default: false
        }
    }
}
