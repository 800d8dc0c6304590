// A component is its JSON in `tokenizer.json`'s schema. The library alone knows what it does.

internal import TokenloomObjects

/// A stage of a tokenizer.
public protocol TokenizerComponent: Sendable, CustomStringConvertible {
    /// The component as a `tokenizer.json` has it.
    var json: JSONValue { get }
}

extension TokenizerComponent {
    public var description: String { json.description }
}

/// Rewrites text before it is split.
public protocol Normalizer: TokenizerComponent {}
/// Splits text into the words that the model sees.
public protocol PreTokenizer: TokenizerComponent {}
/// Turns a word into tokens.
public protocol TokenizerModel: TokenizerComponent {}
/// Adds special tokens, sets type ids and trims offsets.
public protocol PostProcessor: TokenizerComponent {}
/// Turns tokens into text.
public protocol TokenDecoder: TokenizerComponent {}

/// A component of any kind, from its JSON.
public struct AnyComponent: Normalizer, PreTokenizer, TokenizerModel, PostProcessor, TokenDecoder {
    public let json: JSONValue

    public init(json: String) { self.json = .encoded(json) }
}

extension Normalizer {
    /// The normalized text.
    public func normalize(_ text: String) throws -> String {
        try bridged { try TokenloomObjects.Normalizer(json: json.description).normalize(text: text) }
    }
}

/// What to look for in text. A string literal stands for that very text.
public struct SearchPattern: Sendable, ExpressibleByStringLiteral, JSONConvertible {
    let json: JSONValue

    /// This very text.
    public init(_ text: String) { json = ["String": .string(text)] }

    public init(stringLiteral text: String) { self.init(text) }

    /// A regular expression in Oniguruma's syntax.
    public init(regex: String) throws {
        try bridged { try checkRegex(pattern: regex) }
        json = ["Regex": .string(regex)]
    }
}

/// The `set` methods throw for a component that does not work, such as faulty JSON of your own, and
/// change nothing. Assigning cannot throw, so then the calls that would use the stage throw in its
/// place, until the stage is set again.
extension Tokenizer {
    /// A tokenizer with a model and no other stage.
    public convenience init(model: some TokenizerModel) throws {
        self.init(try bridged { try .init(model: Model(json: model.json.description)) })
    }

    public var normalizer: (any Normalizer)? {
        get { component(.normalizer) }
        set { assign(.normalizer, newValue) }
    }

    public var preTokenizer: (any PreTokenizer)? {
        get { component(.preTokenizer) }
        set { assign(.preTokenizer, newValue) }
    }

    public var postProcessor: (any PostProcessor)? {
        get { component(.postProcessor) }
        set { assign(.postProcessor, newValue) }
    }

    /// Until one is set, the decoder follows the other stages.
    public var decoder: (any TokenDecoder)? {
        get { component(.decoder) }
        set { assign(.decoder, newValue) }
    }

    public var model: any TokenizerModel { AnyComponent(json: object.model().json()) }

    public func set(normalizer: (any Normalizer)?) throws { try replace(.normalizer, normalizer) }
    public func set(preTokenizer: (any PreTokenizer)?) throws { try replace(.preTokenizer, preTokenizer) }
    public func set(postProcessor: (any PostProcessor)?) throws { try replace(.postProcessor, postProcessor) }
    public func set(decoder: (any TokenDecoder)?) throws { try replace(.decoder, decoder) }

    public func set(model: some TokenizerModel) throws {
        try bridged { try object.setModel(model: Model(json: model.json.description)) }
    }

    private func component(_ part: Part) -> AnyComponent? {
        object.part(part: part).map(AnyComponent.init)
    }

    private func replace(_ part: Part, _ component: (any TokenizerComponent)?) throws {
        try bridged { try object.setPart(part: part, json: component?.json.description) }
        refusals.update { $0[part] = nil }
    }

    private func assign(_ part: Part, _ component: (any TokenizerComponent)?) {
        do {
            try replace(part, component)
        } catch {
            refusals.update { $0[part] = error }
        }
    }
}

extension Tokenizer: CustomStringConvertible, CustomReflectable {
    public var description: String { "Tokenizer(\(object.model().name()), \(vocabSize()) tokens)" }
    public var customMirror: Mirror { Mirror(self, children: []) }
}
