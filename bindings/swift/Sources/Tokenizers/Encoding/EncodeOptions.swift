internal import CTokenloom

/// Choices for one call. They change nothing that the tokenizer stores, so threads may differ.
public struct EncodeOptions: Sendable {
    /// The tokenizer's own setting, none at all, or another.
    public enum Choice<Setting: Sendable>: Sendable {
        case stored
        case off
        case custom(Setting)

        fileprivate var custom: Setting? {
            if case .custom(let setting) = self { setting } else { nil }
        }
    }

    public var truncation: Choice<Truncation>
    public var padding: Choice<Padding>
    /// Whether a special token in the input is encoded as ordinary text, as suits text from users.
    /// If nil, the tokenizer decides.
    public var specialTokensAsText: Bool?

    public init(
        truncation: Choice<Truncation> = .stored, padding: Choice<Padding> = .stored, specialTokensAsText: Bool? = nil
    ) {
        self.truncation = truncation
        self.padding = padding
        self.specialTokensAsText = specialTokensAsText
    }

    func withPointer<Value>(
        addSpecialTokens: Bool, offsets: Bool = false, _ body: (UnsafePointer<tl_encode_options>) throws -> Value
    ) throws -> Value {
        var flags = addSpecialTokens ? 0 : TL_ENCODE_NO_SPECIAL_TOKENS
        // Trimming can leave an offset in bytes inside a character, where no `String.Index` can be.
        if offsets { flags |= TL_ENCODE_CHAR_OFFSETS }
        if let asText = specialTokensAsText {
            flags |= asText ? TL_ENCODE_SPECIALS_AS_TEXT : TL_ENCODE_SPECIALS_AS_TOKENS
        }
        if case .off = truncation { flags |= TL_ENCODE_NO_TRUNCATION }
        if case .off = padding { flags |= TL_ENCODE_NO_PADDING }
        return try truncation.custom.withPointer { truncation in
            try padding.custom.withPointer { padding in
                var options = tl_encode_options()
                options.size = MemoryLayout<tl_encode_options>.size
                (options.flags, options.truncation, options.padding) = (UInt32(flags), truncation, padding)
                return try body(&options)
            }
        }
    }
}
