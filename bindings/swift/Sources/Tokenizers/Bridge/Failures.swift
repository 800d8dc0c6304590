// From the library's two ways of failing, a C status and a uniffi error, to `TokenizerError`.

internal import CTokenloom
import Foundation
internal import TokenloomObjects

/// Throws the failure that a C call reported, or passes its warnings on.
@inline(__always)
func check(_ status: tl_status) throws {
    if status != TL_STATUS_OK { try report(status) }
}

private func report(_ status: tl_status) throws {
    let message = String(cString: tl_error_message())
    guard status == TL_STATUS_WARNING else {
        throw TokenizerError(status, message, code: tl_error_os_code())
    }
    warn(message.utf8.split(separator: UInt8(ascii: "\n")).map { String(Substring($0)) })
}

/// Runs a call into the generated layer, whose error type must not reach users.
@discardableResult
func bridged<Value>(_ call: () throws -> Value) throws -> Value {
    silencePanics()
    do {
        return try call()
    } catch TokenloomObjects.Error.Failed(let status, let message, let code, _, _) {
        throw TokenizerError(status.code, message, code: code)
    } catch {
        throw TokenizerError.internalFailure("a bug in Tokenloom: \(error.localizedDescription)")
    }
}

/// `value` as the unsigned type that the library takes.
func unsigned<Number: FixedWidthInteger & UnsignedInteger>(_ value: Int, _ name: String) throws -> Number {
    guard let number = Number(exactly: value) else {
        throw TokenizerError.invalidOption("\(name) must be from 0 to \(Number.max), not \(value)")
    }
    return number
}

extension TokenizerError {
    fileprivate init(_ status: tl_status, _ message: String, code: Int32) {
        switch status {
        case TL_STATUS_IO: self = .file(message, code: code)
        case TL_STATUS_FORMAT: self = .invalidFormat(message)
        case TL_STATUS_OPTION, TL_STATUS_ARGUMENT: self = .invalidOption(message)
        case TL_STATUS_TEXT: self = .invalidText(message)
        case TL_STATUS_ENCODE: self = .cannotEncode(message)
        case TL_STATUS_UNKNOWN_ID: self = .unknownId(message)
        case TL_STATUS_LIMIT: self = .limitExceeded(message)
        case TL_STATUS_MEMORY: self = .outOfMemory(message)
        case TL_STATUS_TRAINING: self = .cannotTrain(message)
        case TL_STATUS_TEMPLATE: self = .chatTemplate(message)
        case TL_STATUS_UNSUPPORTED: self = .unsupportedTokenizer(message)
        default: self = .internalFailure(message)
        }
    }
}

extension Status {
    fileprivate var code: tl_status {
        switch self {
        case .io: TL_STATUS_IO
        case .format: TL_STATUS_FORMAT
        case .option: TL_STATUS_OPTION
        case .argument: TL_STATUS_ARGUMENT
        case .text: TL_STATUS_TEXT
        case .encode: TL_STATUS_ENCODE
        case .unknownId: TL_STATUS_UNKNOWN_ID
        case .limit: TL_STATUS_LIMIT
        case .memory: TL_STATUS_MEMORY
        case .training: TL_STATUS_TRAINING
        case .template: TL_STATUS_TEMPLATE
        case .unsupported: TL_STATUS_UNSUPPORTED
        case .ok, .internal, .warning: TL_STATUS_INTERNAL
        }
    }
}
