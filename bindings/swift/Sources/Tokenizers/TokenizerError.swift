import Foundation

/// What can go wrong. Each message says what was wrong, where, and what to do.
///
/// Besides these, only `CancellationError` and the errors of your own closures are thrown.
public enum TokenizerError: Error, Equatable, Sendable {
    /// A file could not be read or written. `code` is the system's `errno`, or zero.
    case file(String, code: Int32)
    /// A file, JSON text or component does not describe a working tokenizer.
    case invalidFormat(String)
    /// An argument or option has a value that cannot be used.
    case invalidOption(String)
    /// Input that should be text is not.
    case invalidText(String)
    /// Valid text cannot be encoded, as when the unknown token is needed and missing.
    case cannotEncode(String)
    /// An id is outside the vocabulary.
    case unknownId(String)
    /// An input is past one of the stated limits.
    case limitExceeded(String)
    /// The system has no memory for this input. The tokenizer still works.
    case outOfMemory(String)
    /// A corpus and a trainer's options cannot give a model.
    case cannotTrain(String)
    /// Strict mode does not know the tokenizer's class.
    case unsupportedTokenizer(String)
    /// A chat template is missing, malformed, or rejects the conversation.
    case chatTemplate(String)
    /// The Hub has no such repository, revision or file.
    case hubNotFound(String)
    /// The repository needs a token, or refuses the one given.
    case hubAccessDenied(String)
    /// The Hub is out of reach, failing or switched off, and the cache lacks the file.
    case hubUnavailable(String)
    /// A bug in Tokenloom.
    case internalFailure(String)
}

extension TokenizerError: CustomStringConvertible, LocalizedError {
    public var description: String {
        switch self {
        case .file(let message, _), .invalidFormat(let message), .invalidOption(let message),
            .invalidText(let message), .cannotEncode(let message), .unknownId(let message),
            .limitExceeded(let message), .outOfMemory(let message), .cannotTrain(let message),
            .unsupportedTokenizer(let message), .chatTemplate(let message),
            .hubNotFound(let message), .hubAccessDenied(let message), .hubUnavailable(let message),
            .internalFailure(let message):
            message
        }
    }

    public var errorDescription: String? { description }
}
