import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// One HTTP request and its whole answer. It follows no redirect: URLSession would send the same
/// headers on, and the token is among them.
final class Transfer: Sendable {
    struct Answer {
        let response: HTTPURLResponse
        let body: Data

        var status: Int { response.statusCode }
        var isRedirect: Bool { (300..<400).contains(status) }
        subscript(header: String) -> String? { response.value(forHTTPHeaderField: header) }
    }

    /// The connection failed, or the answer is not whole.
    struct Failure: Error {
        let reason: String
    }

    fileprivate let body = Locked(Data())
    /// Known once some of the body has come.
    fileprivate let response = Locked<HTTPURLResponse?>(nil)
    fileprivate let error = Locked<(any Error)?>(nil)
    fileprivate let ended = DispatchSemaphore(value: 0)

    /// Far above any tokenizer's file.
    private static let maxSize = 1 << 30
    private static let pause: TimeInterval = 0.05

    /// With a `label`, a successful answer's body gets a bar.
    static func run(
        _ method: String, _ url: URL, token: String?, timeout: TimeInterval, label: String?, _ checkpoint: Checkpoint
    ) throws -> Answer {
        // `wait` keeps the time, since URLSession on Linux rounds it down to whole seconds.
        var request = URLRequest(url: url, timeoutInterval: Dispatcher.patience)
        request.httpMethod = method
        request.setValue(token.map { "Bearer \($0)" }, forHTTPHeaderField: "Authorization")
        request.setValue("tokenloom/\(Tokenizer.version)", forHTTPHeaderField: "User-Agent")
        request.setValue("identity", forHTTPHeaderField: "Accept-Encoding")

        let (transfer, task) = (Transfer(), Dispatcher.session.dataTask(with: request))
        Dispatcher.transfers.update { $0[task.taskIdentifier] = transfer }
        defer { Dispatcher.transfers.update { $0[task.taskIdentifier] = nil } }
        task.resume()
        do {
            try transfer.wait(for: url, timeout: timeout, label: label, checkpoint)
        } catch {
            task.cancel()
            throw error
        }
        guard let response = task.response as? HTTPURLResponse, transfer.error.value == nil else {
            throw Failure(reason: transfer.error.value?.localizedDescription ?? "the answer is not HTTP")
        }
        let answer = Answer(response: response, body: transfer.body.value)
        if method == "GET", answer.status == 200, answer.body.count < response.expectedContentLength {
            throw Failure(reason: "it ended after \(answer.body.count) of \(response.expectedContentLength) bytes")
        }
        return answer
    }

    private func wait(for url: URL, timeout: TimeInterval, label: String?, _ checkpoint: Checkpoint) throws {
        var (received, silence) = (0, 0.0)
        defer {
            label.map(show)
            label.map(ProgressBars.end)
        }
        while ended.wait(timeout: .now() + Self.pause) == .timedOut {
            try checkpoint()
            label.map(show)
            let size = body.update { $0.count }
            (received, silence) = (size, size > received ? 0 : silence + Self.pause)
            if silence > timeout { throw Failure(reason: "nothing came for \(timeout) seconds") }
            if size > Self.maxSize { throw TokenizerError.limitExceeded("\(url.path) is larger than 1 GiB") }
        }
    }

    private func show(_ label: String) {
        guard let response = response.value, response.statusCode == 200 else { return }
        let total = response.expectedContentLength > 0 ? Int(clamping: response.expectedContentLength) : nil
        ProgressBars.update(label, unit: "bytes", done: body.update { $0.count }, total: total)
    }
}

/// Hands the session's events to their transfers.
private final class Dispatcher: NSObject, URLSessionDataDelegate, Sendable {
    static let transfers = Locked<[Int: Transfer]>([:])
    static let patience: TimeInterval = 86_400

    /// It lasts as long as the process: on Linux, freeing a session that has used TLS aborts.
    static let session: URLSession = {
        let configuration = URLSessionConfiguration.ephemeral
        configuration.urlCache = nil
        configuration.httpCookieStorage = nil
        configuration.timeoutIntervalForRequest = patience
        return URLSession(configuration: configuration, delegate: Dispatcher(), delegateQueue: nil)
    }()

    func urlSession(_: URLSession, dataTask task: URLSessionDataTask, didReceive data: Data) {
        let transfer = Self.transfers.value[task.taskIdentifier]
        transfer?.response.value = task.response as? HTTPURLResponse
        transfer?.body.update { $0.append(data) }
    }

    func urlSession(_: URLSession, task: URLSessionTask, didCompleteWithError error: (any Error)?) {
        let transfer = Self.transfers.value[task.taskIdentifier]
        transfer?.error.value = error
        transfer?.ended.signal()
    }

    func urlSession(
        _: URLSession, task _: URLSessionTask, willPerformHTTPRedirection _: HTTPURLResponse,
        newRequest _: URLRequest, completionHandler: @escaping @Sendable (URLRequest?) -> Void
    ) {
        completionHandler(nil)
    }
}
