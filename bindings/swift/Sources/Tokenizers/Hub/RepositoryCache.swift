import Foundation

/// One repository's files on disk, laid out as `huggingface_hub` does it:
///
///     refs/REVISION                   the commit that the revision last stood for
///     snapshots/COMMIT/FILE           a file
///     .no_exist/COMMIT/FILE           empty: the commit has no such file
///     trees/COMMIT.json               every file that the commit has, as `hf download` records it
///     .tokenloom/COMMIT/FILE.asked    empty: a download of the file was begun
///     .tokenloom/COMMIT/FOLDER.json   the names of the templates in a folder, or "refused"
///
/// The last two are ours, and Python's package keeps them too. Every file appears whole or not at
/// all, so processes may share the cache. One that is read-only does without the records.
struct RepositoryCache {
    private let root: URL

    init(of repository: String, in directory: URL) {
        root = directory.appendingPathComponent("models--" + repository.replacingOccurrences(of: "/", with: "--"))
    }

    func commit(of revision: String) -> String? {
        (try? String(contentsOf: root.child("refs", revision), encoding: .utf8))?.trimmed
            .flatMap { $0.isCommit ? $0 : nil }
    }

    func point(_ revision: String, at commit: String) {
        guard revision != commit, self.commit(of: revision) != commit else { return }
        try? root.child("refs", revision).store(Data(commit.utf8))
    }

    func snapshot(at commit: String) -> Snapshot { Snapshot(of: commit, in: root) }
}

/// One commit in the cache. Paths start at the repository's root, and a folder's ends in `/`.
struct Snapshot {
    /// What the cache knows of a file.
    enum State {
        case present
        /// The commit has no such file.
        case absent
        /// The commit has it, and the cache does not.
        case listed
        /// Its download was begun, and nothing came of it.
        case asked
        case unknown
    }

    private struct Tree: Decodable {
        struct Entry: Decodable {}
        let format_version: Int
        let files: [String: Entry]
    }

    private static let refused = "refused"

    let folder: URL
    private let absences: URL
    private let notes: URL
    private let tree: Set<String>?

    fileprivate init(of commit: String, in root: URL) {
        folder = root.child("snapshots", commit)
        absences = root.child(".no_exist", commit)
        notes = root.child(".tokenloom", commit)
        let record = root.child("trees", "\(commit).json").decoded(as: Tree.self)
        tree = record.flatMap { $0.format_version == 1 ? Set($0.files.keys) : nil }
    }

    /// Of a file, or of a folder whose templates are not known.
    func state(of path: String) -> State {
        if folder.child(path).isFile { return .present }
        if let tree { return tree.contains(path) ? .listed : .absent }
        if absences.child(path).isFile { return .absent }
        let parent = path.pathParts.dropLast().map { $0 + "/" }.joined()
        if !parent.isEmpty, templates(in: parent)?.contains(where: { parent + $0 == path }) == true { return .listed }
        return note(on: path, "asked").isFile ? .asked : .unknown
    }

    /// The names of the templates that the commit has in a folder, if they are known.
    func templates(in folder: String) -> [String]? {
        if let tree { return templateNames(among: tree, in: folder) }
        return wasRefused(folder) ? [] : note(on: folder, "json").decoded(as: [String].self)
    }

    /// Whether the folder counts as empty only until the Hub lets it be listed.
    func wasRefused(_ folder: String) -> Bool {
        tree == nil && note(on: folder, "json").decoded(as: String.self) == Self.refused
    }

    func record(templates names: [String]?, in folder: String) {
        let encoder = JSONEncoder()
        try? note(on: folder, "json").store(names.map(encoder.encode) ?? encoder.encode(Self.refused))
    }

    func record(asked path: String) {
        try? note(on: path, "asked").store(Data())
    }

    /// Keeps a file, or with nil the fact that there is none.
    func store(_ contents: Data?, as file: String) throws {
        let (present, absent) = (folder.child(file), absences.child(file))
        if let contents {
            try present.store(contents)
        } else {
            try? absent.store(Data())
        }
        try? FileManager.default.removeItem(at: contents == nil ? present : absent)
    }

    private func note(on path: String, _ kind: String) -> URL {
        notes.child(path.pathParts.joined(separator: "/") + "." + kind)
    }
}

extension URL {
    fileprivate func child(_ components: String...) -> URL {
        components.reduce(self) { $0.appendingPathComponent($1) }
    }

    /// A link counts only if it leads to a file.
    fileprivate var isFile: Bool {
        var isDirectory: ObjCBool = false
        return FileManager.default.fileExists(atPath: path, isDirectory: &isDirectory) && !isDirectory.boolValue
    }

    /// A damaged record is no record: the Hub is asked again.
    fileprivate func decoded<Record: Decodable>(as _: Record.Type) -> Record? {
        try? JSONDecoder().decode(Record.self, from: Data(contentsOf: self))
    }

    fileprivate func store(_ contents: Data) throws {
        do {
            try FileManager.default.createDirectory(at: deletingLastPathComponent(), withIntermediateDirectories: true)
            try contents.write(to: self, options: .atomic)
        } catch {
            let cause = (error as NSError).userInfo[NSUnderlyingErrorKey] as? NSError
            let code = cause.flatMap { $0.domain == NSPOSIXErrorDomain ? Int32(exactly: $0.code) : nil }
            throw TokenizerError.file("\(path): \(error.localizedDescription)", code: code ?? 0)
        }
    }
}
