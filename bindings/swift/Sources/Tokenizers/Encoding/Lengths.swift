// Truncation and padding: the options that bring an encoding to a length.

internal import CTokenloom
internal import TokenloomObjects

/// The end at which tokens are cut or added.
public enum Direction: String, Sendable {
    case left = "Left"
    case right = "Right"

    fileprivate var code: UInt32 { UInt32(self == .left ? TL_LEFT : TL_RIGHT) }
}

/// Cuts input that is too long. What is cut becomes `Encoding.overflowing()`.
public struct Truncation: Equatable, Sendable {
    /// Which sequence of a pair is cut.
    public enum Strategy: String, Sendable {
        case longestFirst = "LongestFirst"
        case onlyFirst = "OnlyFirst"
        case onlySecond = "OnlySecond"
    }

    /// The most tokens to keep, special ones included.
    public var maxLength: Int
    /// The tokens that each overflow window repeats from the one before.
    public var stride: Int
    public var strategy: Strategy
    public var direction: Direction

    public init(maxLength: Int, stride: Int = 0, strategy: Strategy = .longestFirst, direction: Direction = .right) {
        self.maxLength = maxLength
        self.stride = stride
        self.strategy = strategy
        self.direction = direction
    }
}

/// Fills short encodings up with a token that the attention mask hides.
public struct Padding: Equatable, Sendable {
    /// The length to reach, or nil for that of the longest encoding in the batch.
    public var length: Int?
    /// Rounds the length up.
    public var multipleOf: Int?
    public var direction: Direction
    public var id: Int
    public var typeId: Int
    public var token: String

    public init(
        length: Int? = nil, multipleOf: Int? = nil, direction: Direction = .right,
        id: Int = 0, typeId: Int = 0, token: String = "[PAD]"
    ) {
        self.length = length
        self.multipleOf = multipleOf
        self.direction = direction
        self.id = id
        self.typeId = typeId
        self.token = token
    }
}

extension Tokenizer {
    /// How calls truncate, unless their options say otherwise.
    public var truncation: Truncation? {
        struct Stored: Decodable {
            let maxLength: UInt, stride: UInt, strategy: String, direction: String
        }
        guard let json = object.part(part: .truncation), let stored: Stored = try? parse(json) else { return nil }
        return Truncation(
            maxLength: Int(clamping: stored.maxLength), stride: Int(clamping: stored.stride),
            strategy: .init(rawValue: stored.strategy) ?? .longestFirst,
            direction: .init(rawValue: stored.direction) ?? .right)
    }

    /// How calls pad, unless their options say otherwise.
    public var padding: Padding? {
        struct Stored: Decodable {
            let padToMultipleOf: Int?, direction: String, padId: Int, padTypeId: Int, padToken: String
        }
        struct Fixed: Decodable {
            let strategy: [String: Int]
        }
        guard let json = object.part(part: .padding), let stored: Stored = try? parse(json) else { return nil }
        return Padding(
            length: (try? parse(json) as Fixed)?.strategy["Fixed"], multipleOf: stored.padToMultipleOf,
            direction: .init(rawValue: stored.direction) ?? .right,
            id: stored.padId, typeId: stored.padTypeId, token: stored.padToken)
    }

    /// Stores the truncation for later calls on every thread, or removes it.
    public func setTruncation(_ truncation: Truncation?) throws {
        try check(truncation.withPointer { new in handle.with { tl_tokenizer_set_truncation($0, new) } })
    }

    /// Stores the padding for later calls on every thread, or removes it.
    public func setPadding(_ padding: Padding?) throws {
        try check(padding.withPointer { new in handle.with { tl_tokenizer_set_padding($0, new) } })
    }
}

extension Truncation? {
    func withPointer<Value>(_ body: (UnsafePointer<tl_truncation>?) throws -> Value) throws -> Value {
        guard let self else { return try body(nil) }
        let strategy =
            switch self.strategy {
            case .longestFirst: TL_TRUNCATE_LONGEST_FIRST
            case .onlyFirst: TL_TRUNCATE_ONLY_FIRST
            case .onlySecond: TL_TRUNCATE_ONLY_SECOND
            }
        var truncation = tl_truncation()
        truncation.size = MemoryLayout<tl_truncation>.size
        truncation.max_length = Int(try unsigned(self.maxLength, "maxLength") as UInt)
        truncation.stride = Int(try unsigned(self.stride, "stride") as UInt)
        truncation.strategy = UInt32(strategy)
        truncation.direction = self.direction.code
        return try body(&truncation)
    }
}

extension Padding? {
    func withPointer<Value>(_ body: (UnsafePointer<tl_padding>?) throws -> Value) throws -> Value {
        guard let self else { return try body(nil) }
        var padding = tl_padding()
        padding.size = MemoryLayout<tl_padding>.size
        // The highest number means "the longest". The one below it is as far past the limit.
        padding.length = try self.length.map { min(try unsigned($0, "length"), UInt32.max - 1) } ?? .max
        padding.multiple = Int(try unsigned(self.multipleOf ?? 0, "multipleOf") as UInt)
        padding.direction = self.direction.code
        padding.id = try unsigned(self.id, "the padding's id")
        padding.type_id = try unsigned(self.typeId, "the padding's typeId")
        return try self.token.withBytes {
            padding.token = tl_str(data: $0, len: $1)
            return try body(&padding)
        }
    }
}
