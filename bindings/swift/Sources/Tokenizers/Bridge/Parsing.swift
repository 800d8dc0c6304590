import Foundation

/// Reads JSON that the library wrote.
func parse<Value: Decodable>(_ json: String) throws -> Value {
    let decoder = JSONDecoder()
    decoder.keyDecodingStrategy = .convertFromSnakeCase
    return try bridged { try decoder.decode(Value.self, from: Data(json.utf8)) }
}
