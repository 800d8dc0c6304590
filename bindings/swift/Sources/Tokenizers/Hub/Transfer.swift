import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// One HTTP request and its whole answer. It follows no redirect: URLSession would send the same
/// headers on, and the token is among them.
final class Transfer: NSObject, URLSessionDataDelegate, Sendable {
    struct Answer {
        let response: HTTPURLResponse
        let body: Data

        var status: Int { response.statusCode }
        subscript(header: String) -> String? { response.value(forHTTPHeaderField: header) }
    }

    /// The connection failed, or the answer is not whole.
    struct Failure: Error {
        let reason: String
    }

    private let body = Locked(Data())
    private let error = Locked<(any Error)?>(nil)
    private let ended = DispatchSemaphore(value: 0)

    /// Far above any tokenizer's file.
    private static let maxSize = 1 << 30

    static func run(
        _ method: String, _ url: URL, token: String?, timeout: TimeInterval, _ checkpoint: Checkpoint
    ) throws -> Answer {
        var request = URLRequest(url: url)
        request.httpMethod = method
        // URLSession converts this to an integer, so it must be finite.
        request.timeoutInterval = timeout > 0 ? min(timeout, 86_400) : 86_400
        request.setValue(token.map { "Bearer \($0)" }, forHTTPHeaderField: "Authorization")
        request.setValue("tokenloom/\(Tokenizer.version)", forHTTPHeaderField: "User-Agent")
        request.setValue("identity", forHTTPHeaderField: "Accept-Encoding")
        return try Transfer().run(request, checkpoint)
    }

    private func run(_ request: URLRequest, _ checkpoint: Checkpoint) throws -> Answer {
        let configuration = URLSessionConfiguration.ephemeral
        configuration.urlCache = nil
        configuration.timeoutIntervalForRequest = request.timeoutInterval
        let session = URLSession(configuration: configuration, delegate: self, delegateQueue: nil)
        defer { session.finishTasksAndInvalidate() }
        let task = session.dataTask(with: request)
        task.resume()
        do {
            while ended.wait(timeout: .now() + .milliseconds(50)) == .timedOut {
                try checkpoint()
                guard body.update({ $0.count }) <= Self.maxSize else {
                    throw TokenizerError.limitExceeded("\(request.url?.path ?? "a download") is larger than 1 GiB")
                }
            }
        } catch {
            task.cancel()
            throw error
        }
        guard let response = task.response as? HTTPURLResponse, error.value == nil else {
            throw Failure(reason: error.value?.localizedDescription ?? "the answer is not HTTP")
        }
        let answer = Answer(response: response, body: body.value)
        if request.httpMethod == "GET", answer.status == 200, answer.body.count < response.expectedContentLength {
            throw Failure(reason: "it ended after \(answer.body.count) of \(response.expectedContentLength) bytes")
        }
        return answer
    }

    func urlSession(_: URLSession, dataTask _: URLSessionDataTask, didReceive data: Data) {
        body.update { $0.append(data) }
    }

    func urlSession(_: URLSession, task _: URLSessionTask, didCompleteWithError error: (any Error)?) {
        self.error.value = error
        ended.signal()
    }

    func urlSession(
        _: URLSession, task _: URLSessionTask, willPerformHTTPRedirection _: HTTPURLResponse,
        newRequest _: URLRequest, completionHandler: @escaping @Sendable (URLRequest?) -> Void
    ) {
        completionHandler(nil)
    }
}
