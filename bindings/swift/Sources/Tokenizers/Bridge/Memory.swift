// The C ABI's objects, buffers and text, as Swift values. Text is made with `String(decoding:as:)`
// alone, because Foundation's initializers drop a leading U+FEFF, and some tokens start with one.

internal import CTokenloom

/// Owns one of the library's objects. Threads may share all of those that are shared here.
final class Handle: @unchecked Sendable {
    private let pointer: OpaquePointer?
    private let free: (OpaquePointer?) -> Void

    init(_ pointer: OpaquePointer?, free: @escaping (OpaquePointer?) -> Void) {
        self.pointer = pointer
        self.free = free
    }

    convenience init(
        free: @escaping (OpaquePointer?) -> Void,
        make: (UnsafeMutablePointer<OpaquePointer?>) throws -> tl_status
    ) throws {
        var pointer: OpaquePointer?
        try check(make(&pointer))
        self.init(pointer, free: free)
    }

    deinit { free(pointer) }

    /// Lends the pointer, which would not keep its object alive.
    @inline(__always)
    func with<Value>(_ body: (OpaquePointer?) throws -> Value) rethrows -> Value {
        try withExtendedLifetime(self) { try body(pointer) }
    }
}

extension String {
    /// Lends the UTF-8, without a copy if the string is a native one.
    @inline(__always)
    func withBytes<Value>(_ body: (UnsafePointer<CChar>?, Int) throws -> Value) rethrows -> Value {
        var text = self
        return try text.withUTF8 { bytes in
            try body(UnsafeRawPointer(bytes.baseAddress)?.assumingMemoryBound(to: CChar.self), bytes.count)
        }
    }
}

func readIds(_ call: (UnsafeMutablePointer<tl_ids>) throws -> tl_status) throws -> [Int] {
    var ids = tl_ids()
    defer { tl_ids_free(&ids) }
    try check(call(&ids))
    return UnsafeBufferPointer(start: ids.data, count: ids.len).map(Int.init)
}

func readBytes<Value>(
    as convert: (UnsafeRawBufferPointer) -> Value,
    _ call: (UnsafeMutablePointer<tl_text>) throws -> tl_status
) throws -> Value {
    var text = tl_text()
    defer { tl_text_free(&text) }
    try check(call(&text))
    return convert(UnsafeRawBufferPointer(start: text.data, count: text.len))
}

func readText(_ call: (UnsafeMutablePointer<tl_text>) throws -> tl_status) throws -> String {
    try readBytes(as: { String(decoding: $0, as: UTF8.self) }, call)
}

func readTexts(_ call: (UnsafeMutablePointer<tl_texts>) throws -> tl_status) throws -> [String] {
    var texts = tl_texts()
    defer { tl_texts_free(&texts) }
    try check(call(&texts))
    let bytes = UnsafeRawBufferPointer(start: texts.text.data, count: texts.text.len)
    var start = 0
    return UnsafeBufferPointer(start: texts.ends.data, count: texts.ends.len).map { end in
        defer { start = Int(end) + 1 }
        return String(decoding: UnsafeRawBufferPointer(rebasing: bytes[start..<Int(end)]), as: UTF8.self)
    }
}

func readEncodings(_ call: (UnsafeMutablePointer<tl_encodings>) throws -> tl_status) throws -> [Handle] {
    var encodings = tl_encodings()
    defer { tl_encodings_free(&encodings) }
    try check(call(&encodings))
    let pointers = UnsafeMutableBufferPointer(start: encodings.data, count: encodings.len)
    defer { pointers.update(repeating: nil) }
    return pointers.map { Handle($0, free: tl_encoding_free) }
}
