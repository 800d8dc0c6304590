// `ByteLevel` is a post-processor too.

internal import TokenloomObjects

/// A token that a post-processor adds.
public typealias SpecialToken = (token: String, id: Int)

private func checked(_ processor: JSONValue) throws -> JSONValue {
    try bridged { try TokenloomObjects.PostProcessor(json: processor.description) }
    return processor
}

private func pair(_ special: SpecialToken) -> JSONValue {
    [.string(special.token), .integer(special.id)]
}

/// Lays tokens out as templates such as `"[CLS] $A [SEP]"` and `"[CLS] $A [SEP] $B:1 [SEP]:1"` say.
public struct TemplateProcessing: PostProcessor {
    public let json: JSONValue

    public init(single: String, pair: String? = nil, specialTokens: [SpecialToken] = []) throws {
        let table = specialTokens.map { token, id in
            (token, JSONValue(fields: ["id": token, "ids": [id], "tokens": [token]]))
        }
        json = try checked(
            JSONValue(
                type: "TemplateProcessing",
                ["single": single, "pair": pair, "special_tokens": JSONValue.object(table)]))
    }
}

/// Lays tokens out as BERT does.
public struct BertProcessing: PostProcessor {
    public let json: JSONValue

    public init(sep: SpecialToken, cls: SpecialToken) throws {
        json = try checked(JSONValue(type: "BertProcessing", ["sep": pair(sep), "cls": pair(cls)]))
    }
}

/// Lays tokens out as RoBERTa and BART do.
public struct RobertaProcessing: PostProcessor {
    public let json: JSONValue

    public init(sep: SpecialToken, cls: SpecialToken, trimOffsets: Bool = true, addPrefixSpace: Bool = true) throws {
        json = try checked(
            JSONValue(
                type: "RobertaProcessing",
                ["sep": pair(sep), "cls": pair(cls), "trim_offsets": trimOffsets, "add_prefix_space": addPrefixSpace]))
    }
}

/// Runs post-processors in order.
public struct PostProcessorSequence: PostProcessor {
    public let json: JSONValue

    public init(_ processors: [any PostProcessor]) {
        json = JSONValue(type: "Sequence", ["processors": processors.map(\.json)])
    }
}
