import Foundation

/// JSON that keeps its keys in order, and apart. A `Dictionary` does neither: a chat template prints
/// keys in the order given, and `String` equates tokens that are only canonically equivalent.
public enum JSONValue: Sendable {
    case null
    case bool(Bool)
    case integer(Int)
    case number(Double)
    case string(String)
    case array([JSONValue])
    case object([(key: String, value: JSONValue)])
    /// Text that is JSON already.
    case encoded(String)
}

extension JSONValue: ExpressibleByNilLiteral, ExpressibleByBooleanLiteral, ExpressibleByIntegerLiteral,
    ExpressibleByFloatLiteral, ExpressibleByStringInterpolation, ExpressibleByArrayLiteral,
    ExpressibleByDictionaryLiteral
{
    public init(nilLiteral: ()) { self = .null }
    public init(booleanLiteral value: Bool) { self = .bool(value) }
    public init(integerLiteral value: Int) { self = .integer(value) }
    public init(floatLiteral value: Double) { self = .number(value) }
    public init(stringLiteral value: String) { self = .string(value) }
    public init(arrayLiteral items: JSONValue...) { self = .array(items) }
    public init(dictionaryLiteral members: (String, JSONValue)...) { self = .object(members) }
}

extension JSONValue: CustomStringConvertible {
    /// The JSON text.
    public var description: String {
        switch self {
        case .null: "null"
        case .bool(let value): "\(value)"
        case .integer(let value): "\(value)"
        case .number(let value): "\(value)"
        case .string(let value): Self.quoted(value)
        case .array(let items): "[\(items.map(\.description).joined(separator: ","))]"
        case .object(let members): "{\(members.map { "\(Self.quoted($0)):\($1)" }.joined(separator: ","))}"
        case .encoded(let text): text
        }
    }

    private static func quoted(_ text: String) -> String {
        let quote = UInt8(ascii: "\""), backslash = UInt8(ascii: "\\")
        var bytes = [quote]
        for byte in text.utf8 {
            switch byte {
            case quote, backslash: bytes += [backslash, byte]
            case ..<0x20: bytes += String(format: "\\u%04x", byte).utf8
            default: bytes.append(byte)
            }
        }
        return String(decoding: bytes + [quote], as: UTF8.self)
    }
}

/// What the facade itself puts into JSON.
protocol JSONConvertible {
    var json: JSONValue { get }
}

extension JSONValue: JSONConvertible {
    var json: JSONValue { self }

    /// An object of the fields that have a value.
    init(fields: KeyValuePairs<String, (any JSONConvertible)?>) {
        self = .object(fields.compactMap { key, value in value.map { (key, $0.json) } })
    }

    /// A component, as `tokenizer.json` has it.
    init(type: String, _ fields: KeyValuePairs<String, (any JSONConvertible)?> = [:]) {
        self = .object([("type", .string(type))] + fields.compactMap { key, value in value.map { (key, $0.json) } })
    }
}

extension Bool: JSONConvertible { var json: JSONValue { .bool(self) } }
extension Int: JSONConvertible { var json: JSONValue { .integer(self) } }
extension Double: JSONConvertible { var json: JSONValue { .number(self) } }
extension String: JSONConvertible { var json: JSONValue { .string(self) } }
extension Unicode.Scalar: JSONConvertible { var json: JSONValue { .string(String(self)) } }
extension Array: JSONConvertible where Element: JSONConvertible { var json: JSONValue { .array(map(\.json)) } }

/// A JSON array of two items.
struct JSONPair<First: Decodable, Second: Decodable>: Decodable {
    let first: First
    let second: Second

    init(from decoder: any Decoder) throws {
        var items = try decoder.unkeyedContainer()
        (first, second) = (try items.decode(First.self), try items.decode(Second.self))
    }
}
