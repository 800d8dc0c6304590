import Foundation
internal import TokenloomObjects

/// Loads a model's tokenizer with its special tokens and chat templates.
///
/// In strict mode, a `tokenizer_class` that is not known throws `TokenizerError.unsupportedTokenizer`,
/// because that class may do things in code that its files do not describe. Otherwise the files
/// are loaded as they are, with a warning. `settings` override keys of `tokenizer_config.json`.
public enum AutoTokenizer {
    /// Loads a repository of the Hugging Face Hub. Only the tokenizer's files are downloaded.
    public static func from(
        pretrained name: String, strict: Bool = true, revision: String = "main", subfolder: String = "",
        authToken: String? = nil, settings: JSONValue = [:], hub: Hub = Hub()
    ) async throws -> PreTrainedTokenizer {
        try await inBackground { checkpoint in
            let repository = try Repository(
                name, revision: revision, subfolder: subfolder, authToken: authToken, hub: hub, checkpoint)
            let folder = try repository.fetch(filesToDownload)
            return try PreTrainedTokenizer(contentsOf: folder, strict: strict, settings: settings)
        }
    }

    /// Loads a model's folder, a GGUF file or a compiled one.
    public static func from(
        modelFolder folder: some FileLocation, strict: Bool = true, settings: JSONValue = [:]
    ) async throws -> PreTrainedTokenizer {
        try await inBackground { _ in try PreTrainedTokenizer(contentsOf: folder, strict: strict, settings: settings) }
    }

    /// Makes a class known to strict mode, for this process. It starts from the known class that it
    /// is `like`, and `defaults` has keys such as `eos_token` for the configs that omit them.
    public static func register(_ className: String, like: String? = nil, defaults: JSONValue = [:]) throws {
        try bridged { try registerClass(name: className, like: like, defaults: defaults.description) }
    }
}
