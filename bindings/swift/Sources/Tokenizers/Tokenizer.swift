internal import CTokenloom
import Foundation
internal import TokenloomObjects

/// Turns text into tokens and back.
///
/// Any number of threads may use one tokenizer at once, edits included: a call keeps the tokenizer
/// as it found it.
public final class Tokenizer: Sendable {
    // One tokenizer, through both of the library's doors. Whatever grows with the input takes the second.
    let object: TokenloomObjects.Tokenizer
    let handle: Handle
    /// Why the last assignment to a stage failed.
    let refusals = Locked<[Part: any Swift.Error]>([:])

    init(_ object: TokenloomObjects.Tokenizer) {
        self.object = object
        handle = Handle(OpaquePointer(bitPattern: UInt(object.share())), free: tl_tokenizer_free)
        warn((try? object.takeWarnings()) ?? [])
    }

    /// A tokenizer with a model and no other stage.
    public convenience init(model: some TokenizerModel) throws {
        self.init(try bridged { try .init(model: Model(json: model.json.description)) })
    }

    /// Loads a `tokenizer.json`, or a compiled file.
    public convenience init(contentsOfFile file: some FileLocation) throws {
        let path = try file.pathBytes
        self.init(try bridged { try .fromFile(path: path) })
    }

    /// Loads the contents of a `tokenizer.json`.
    public convenience init(data: Data) throws {
        self.init(try bridged { try .fromJson(json: data) })
    }

    /// Loads the text of a `tokenizer.json`.
    public convenience init(json: String) throws {
        try self.init(data: Data(json.utf8))
    }

    /// A copy that is edited on its own. It shares the vocabulary, so it is cheap.
    public func copy() -> Tokenizer {
        let copy = Tokenizer(object.duplicate())
        copy.refusals.value = refusals.value
        return copy
    }

    /// Writes a `tokenizer.json`. If that fails, an old file stays as it was.
    public func save(to file: some FileLocation, pretty: Bool = true) throws {
        try checkStages()
        let path = try file.pathBytes
        try bridged { try object.save(path: path, pretty: pretty) }
    }

    /// Writes the compiled form, which loads in a few milliseconds. If that fails, an old file stays as it was.
    public func saveCompiled(to file: some FileLocation) throws {
        try checkStages()
        // The other door takes a config too, and would bring the code for those into TokenizersCore.
        let path = try file.filePath
        guard !path.utf8.contains(0) else { throw TokenizerError.file("a path cannot hold NUL", code: EINVAL) }
        try check(handle.with { tl_tokenizer_save_compiled($0, path) })
    }

    /// The text of a `tokenizer.json`.
    public func json(pretty: Bool = false) -> String {
        object.toJson(pretty: pretty)
    }

    /// Each stage, and whether it runs on the fast path or the general one.
    public func explain() throws -> String {
        let stages = try bridged(object.explain).map { "\($0.name): \($0.detail) (\($0.fast ? "fast" : "general"))" }
        return (stages + ["SIMD: \(simdLevel())"]).joined(separator: "\n")
    }
}

extension Tokenizer: CustomStringConvertible, CustomReflectable {
    public var description: String { "Tokenizer(\(object.model().name()), \(vocabSize()) tokens)" }
    public var customMirror: Mirror { Mirror(self, children: []) }
}
