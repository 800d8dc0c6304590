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

    /// Each stage, and whether it runs on the fast path or the general one.
    public func explain() throws -> String {
        let stages = try bridged(object.explain).map { "\($0.name): \($0.detail) (\($0.fast ? "fast" : "general"))" }
        return (stages + ["SIMD: \(simdLevel())"]).joined(separator: "\n")
    }

    /// Throws the failure of an assignment, rather than go on with the stage that it was to replace.
    func checkStages() throws {
        if let refusal = refusals.update({ $0.values.first }) { throw refusal }
    }
}
