import Foundation

extension JSONValue {
    /// The keys of messages and of tools' schemas, in the order in which models saw them in training.
    private static let usualKeys = [
        "role", "content", "id", "type", "function", "name", "enum", "items", "description", "arguments",
        "parameters", "properties", "required",
    ]

    /// Converts nested dictionaries, arrays, strings, numbers, Booleans and nils.
    public init(converting value: Any) throws {
        // A number from `JSONSerialization` would pass every cast below: 1 as `true`, and 2.0 as 2.
        if type(of: value) is NSNumber.Type, let number = value as? NSNumber {
            switch String(cString: number.objCType) {
            case "c", "B": self = .bool(number.boolValue)
            case "f", "d": self = .number(number.doubleValue)
            default: self = .encoded(number.stringValue)
            }
            return
        }
        let mirror = Mirror(reflecting: value)
        if mirror.displayStyle == .optional {
            self = try mirror.children.first.map { try JSONValue(converting: $0.value) } ?? .null
            return
        }
        switch value {
        case let value as JSONValue: self = value
        case let text as String: self = .string(text)
        case let text as Substring: self = .string(String(text))
        case let flag as Bool: self = .bool(flag)
        case let number as any BinaryInteger: self = .encoded(number.description)
        case let number as Double: self = .number(number)
        case let number as Float: self = .encoded(number.description)
        case is NSNull: self = .null
        case let items as [Any]: self = .array(try items.map(JSONValue.init(converting:)))
        case let members as [String: Any]:
            func rank(_ key: String) -> (Int, String) { (Self.usualKeys.firstIndex(of: key) ?? .max, key) }
            let sorted = members.sorted { rank($0.key) < rank($1.key) }
            self = .object(try sorted.map { ($0.key, try JSONValue(converting: $0.value)) })
        default:
            throw TokenizerError.invalidOption("a value of type \(type(of: value)) cannot be given as JSON")
        }
    }
}
