import Foundation
import XCTest

/// An HTTP server on 127.0.0.1 that answers as a test tells it to, well or badly.
final class LoopbackServer: Sendable {
    struct Request {
        let method: String
        let path: String
        let authorization: String?
    }

    enum Reply {
        case whole(Int, headers: [String: String] = [:], body: String = "")
        /// Promises a body, sends its start, and closes the connection.
        case cut
        /// The same, but keeps the connection open until the client gives up.
        case stalled
    }

    let requests = Log<Request>()
    let address: String
    private let listener: Int32

    init(answer: @escaping @Sendable (Request) -> Reply) throws {
        #if os(Linux)
            let listener = socket(AF_INET, Int32(SOCK_STREAM.rawValue), 0)
        #else
            let listener = socket(AF_INET, SOCK_STREAM, 0)
        #endif
        var place = sockaddr_in()
        place.sin_family = sa_family_t(AF_INET)
        place.sin_addr.s_addr = inet_addr("127.0.0.1")
        var size = socklen_t(MemoryLayout<sockaddr_in>.size)
        let isListening = withUnsafeMutablePointer(to: &place) {
            $0.withMemoryRebound(to: sockaddr.self, capacity: 1) {
                Foundation.bind(listener, $0, size) == 0 && listen(listener, 16) == 0
                    && getsockname(listener, $0, &size) == 0
            }
        }
        guard isListening else { throw POSIXError(.EADDRNOTAVAIL) }
        self.listener = listener
        address = "http://127.0.0.1:\(UInt16(bigEndian: place.sin_port))"
        Thread.detachNewThread { [requests] in
            while case let connection = accept(listener, nil, nil), connection >= 0 {
                Thread.detachNewThread { Self.serve(connection, requests, answer) }
            }
            close(listener)
        }
    }

    func stop() { shutdown(listener, Int32(SHUT_RDWR)) }

    private static func serve(_ connection: Int32, _ requests: Log<Request>, _ answer: (Request) -> Reply) {
        defer { close(connection) }
        var head: [UInt8] = []
        var byte: UInt8 = 0
        while !head.suffix(4).elementsEqual("\r\n\r\n".utf8) {
            guard read(connection, &byte, 1) == 1 else { return }
            head.append(byte)
        }
        let lines = String(decoding: head, as: UTF8.self).components(separatedBy: "\r\n")
        let words = lines[0].components(separatedBy: " ")
        let authorization = lines.first { $0.lowercased().hasPrefix("authorization:") }?
            .components(separatedBy: ": ").last
        let request = Request(method: words[0], path: words[1], authorization: authorization)
        requests.append(request)

        func respond(_ status: Int, _ headers: [String: String], length: Int, _ body: String) {
            let fields = headers.map { "\($0): \($1)\r\n" }.joined()
                + "Content-Length: \(length)\r\nConnection: close\r\n"
            let text = "HTTP/1.1 \(status) Status\r\n\(fields)\r\n" + (request.method == "HEAD" ? "" : body)
            send(connection, text, text.utf8.count, Int32(MSG_NOSIGNAL))
        }
        switch answer(request) {
        case .whole(let status, let headers, let body):
            respond(status, headers, length: body.utf8.count, body)
        case .cut:
            respond(200, [:], length: 1000, "{")
        case .stalled:
            respond(200, [:], length: 1000, "{")
            _ = read(connection, &byte, 1)
        }
    }
}
