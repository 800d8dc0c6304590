import Foundation
internal import TokenloomObjects

/// A conversation, and how to render it. Its JSON keeps the order of keys, so a template prints
/// exactly what it prints for the same literals in Python.
public struct Chat: Sendable {
    public var messages: [JSONValue]
    /// A JSON schema for each tool.
    public var tools: [JSONValue]?
    public var documents: [JSONValue]?
    /// An object of further variables for the template, such as `enable_thinking`.
    public var context: JSONValue
    /// The name of one of the model's templates, or the source of another.
    public var template: String?
    /// Ends with what opens the assistant's turn.
    public var addGenerationPrompt: Bool
    /// Ends right after the content of the last message, for the model to go on with.
    public var continueFinalMessage: Bool

    public init(
        messages: [JSONValue], tools: [JSONValue]? = nil, documents: [JSONValue]? = nil, context: JSONValue = [:],
        template: String? = nil, addGenerationPrompt: Bool = false, continueFinalMessage: Bool = false
    ) {
        self.messages = messages
        self.tools = tools
        self.documents = documents
        self.context = context
        self.template = template
        self.addGenerationPrompt = addGenerationPrompt
        self.continueFinalMessage = continueFinalMessage
    }

    fileprivate var conversation: String {
        JSONValue(fields: ["messages": messages, "tools": tools, "documents": documents, "context": context])
            .description
    }

    fileprivate var options: ChatOptions {
        ChatOptions(
            template: template, addGenerationPrompt: addGenerationPrompt,
            continueField: continueFinalMessage ? "content" : nil)
    }
}

public typealias Message = [String: any Sendable]
public typealias ToolSpec = [String: any Sendable]

extension PreTrainedTokenizer {
    /// The text of a chat.
    public func render(_ chat: Chat) throws -> String {
        try bridged { try config.renderChat(conversation: chat.conversation, options: chat.options) }
    }

    /// The ids of a chat. A control token typed inside a message is encoded as ordinary text, and
    /// so cannot end a turn, unless `sanitizeControlTokens` is off.
    public func encode(_ chat: Chat, maxLength: Int? = nil, sanitizeControlTokens: Bool = true) throws -> [Int] {
        try encode(chat, maxLength, sanitizeControlTokens, assistantMask: false).ids
    }

    /// The ids of a chat, and for each whether the assistant would generate it.
    public func encodeWithAssistantMask(
        _ chat: Chat, maxLength: Int? = nil, sanitizeControlTokens: Bool = true
    ) throws -> (ids: [Int], assistantMask: [Bool]) {
        try encode(chat, maxLength, sanitizeControlTokens, assistantMask: true)
    }

    /// The ids of a chat that is given in dictionaries, as in swift-transformers.
    ///
    /// A dictionary has no order, so a template sees the usual keys (`type`, `function`, `name` and
    /// so on) in their usual order, and others in alphabetical order. A `Chat` keeps yours.
    public func applyChatTemplate(
        messages: [Message], chatTemplate: String? = nil, addGenerationPrompt: Bool = true, truncation: Bool = false,
        maxLength: Int? = nil, tools: [ToolSpec]? = nil, additionalContext: [String: any Sendable]? = nil,
        sanitizeControlTokens: Bool = true
    ) throws -> [Int] {
        let chat = try Chat(
            messages: messages.map(JSONValue.init(converting:)), tools: tools?.map(JSONValue.init(converting:)),
            context: JSONValue(converting: additionalContext ?? [:]), template: chatTemplate,
            addGenerationPrompt: addGenerationPrompt)
        let limit = truncation ? maxLength ?? modelMaxLength : nil
        return try encode(chat, maxLength: limit, sanitizeControlTokens: sanitizeControlTokens)
    }

    private func encode(
        _ chat: Chat, _ maxLength: Int?, _ sanitize: Bool, assistantMask: Bool
    ) throws -> (ids: [Int], assistantMask: [Bool]) {
        try tokenizer.checkStages()
        let limit: UInt32? = try maxLength.map { try unsigned(min($0, Int(UInt32.max)), "maxLength") }
        let encoding = ChatEncodeOptions(
            sanitizeControlTokens: sanitize, maxLength: limit, assistantMask: assistantMask)
        let encoded = try bridged {
            try config.encodeChat(
                tokenizer: tokenizer.object, conversation: chat.conversation, options: chat.options, encoding: encoding)
        }
        warn(encoded.warnings)
        let ids = encoded.ids.withUnsafeBytes { bytes in
            (0..<bytes.count / 4).map { Int(bytes.loadUnaligned(fromByteOffset: 4 * $0, as: UInt32.self)) }
        }
        return (ids, encoded.assistantMask.map { $0 != 0 })
    }
}
