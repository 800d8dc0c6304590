import Foundation

/// One repository's files on disk, laid out as `huggingface_hub` does it:
///
///     refs/REVISION           the commit that the revision last stood for
///     snapshots/COMMIT/FILE   a file
///     .no_exist/COMMIT/FILE   empty: the commit has no such file
///
/// Every file appears whole or not at all, so processes may share the cache.
struct RepositoryCache {
    private let root: URL

    init(of repository: String, in directory: URL) {
        root = directory.appendingPathComponent("models--" + repository.replacingOccurrences(of: "/", with: "--"))
    }

    func folder(at commit: String) -> URL { path("snapshots", commit) }

    func commit(of revision: String) -> String? {
        (try? String(contentsOf: path("refs", revision), encoding: .utf8)).flatMap { $0.isCommit ? $0 : nil }
    }

    /// Whether the commit has the file, or nil if that is not known.
    func has(_ file: String, at commit: String) -> Bool? {
        if FileManager.default.fileExists(atPath: path("snapshots", commit, file).path) { return true }
        return FileManager.default.fileExists(atPath: path(".no_exist", commit, file).path) ? false : nil
    }

    /// Keeps a file, or with nil the fact that there is none.
    func store(_ contents: Data?, as file: String, at commit: String) throws {
        let (present, absent) = (path("snapshots", commit, file), path(".no_exist", commit, file))
        try write(contents ?? Data(), to: contents == nil ? absent : present)
        try? FileManager.default.removeItem(at: contents == nil ? present : absent)
    }

    func point(_ revision: String, at commit: String) throws {
        if self.commit(of: revision) != commit { try write(Data(commit.utf8), to: path("refs", revision)) }
    }

    private func path(_ components: String...) -> URL {
        components.reduce(root) { $0.appendingPathComponent($1) }
    }

    private func write(_ contents: Data, to file: URL) throws {
        do {
            let folder = file.deletingLastPathComponent()
            try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
            try contents.write(to: file, options: .atomic)
        } catch {
            let cause = (error as NSError).userInfo[NSUnderlyingErrorKey] as? NSError
            let code = cause.flatMap { $0.domain == NSPOSIXErrorDomain ? Int32(exactly: $0.code) : nil }
            throw TokenizerError.file("\(file.path): \(error.localizedDescription)", code: code ?? 0)
        }
    }
}
