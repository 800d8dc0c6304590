import Foundation
import Tokenizers
import XCTest

private typealias Request = LoopbackServer.Request
private typealias Reply = LoopbackServer.Reply

private let commit = String(repeating: "a", count: 40)

/// Answers as the Hub does for a repository with these files.
private func serve(_ files: [String: String], _ request: Request, at commit: String = commit) -> Reply {
    let file = request.path.components(separatedBy: "/").dropFirst(5).joined(separator: "/")
    guard let body = files[file] else {
        return .whole(404, headers: ["X-Repo-Commit": commit, "X-Error-Code": "EntryNotFound"])
    }
    return .whole(200, headers: ["X-Repo-Commit": commit], body: body)
}

/// What only Swift has. The rules that Python shares are in tests/cases/hub.json.
final class HubTests: TokenizersTestCase {
    private func start(_ answer: @escaping @Sendable (Request) -> Reply) throws -> LoopbackServer {
        let server = try LoopbackServer(answer: answer)
        addTeardownBlock { server.stop() }
        return server
    }

    /// Knows only this server and this test's cache.
    private func hub(_ server: LoopbackServer, _ variables: [String: String] = [:]) -> Hub {
        let places = ["HF_ENDPOINT": server.address + "/", "HF_HOME": scratch.path]
        var hub = Hub(environment: places.merging(variables) { $1 })
        hub.retries = 0
        return hub
    }

    private func model() throws -> [String: String] {
        ["tokenizer.json": try tinyBert().json(), "tokenizer_config.json": #"{"eos_token": "[SEP]"}"#]
    }

    private var cachedFiles: [String] {
        let paths = FileManager.default.subpaths(atPath: scratch.path) ?? []
        return paths.filter { $0.hasSuffix(".json") || $0.contains("refs/") }
    }

    func testADownloadIsCachedAsPythonCachesIt() throws {
        let files = try model()
        let server = try start { serve(files, $0) }
        let online = hub(server, ["HF_TOKEN": "secret\n"])
        for _ in 0..<2 {
            let tokenizer = try Tokenizer(pretrained: "a/b", revision: "refs/pr/1", hub: online)
            XCTAssertEqual(try tokenizer.encodeIds("cat"), [1, 5, 2])
        }
        _ = try Tokenizer(pretrained: "a/b", revision: "refs/pr/1", hub: hub(server, ["HF_HUB_OFFLINE": "1"]))
        _ = try Tokenizer(pretrained: "a/b", revision: commit, hub: hub(server))
        XCTAssertEqual(server.requests.items.map(\.method), ["HEAD", "GET", "HEAD"])
        XCTAssertEqual(server.requests.items.first?.path, "/a/b/resolve/refs%2Fpr%2F1/tokenizer.json")
        XCTAssertEqual(server.requests.items.first?.authorization, "Bearer secret")
        XCTAssert(cachedFiles.contains("hub/models--a--b/snapshots/\(commit)/tokenizer.json"))
        XCTAssert(cachedFiles.contains("hub/models--a--b/refs/refs/pr/1"))
    }

    func testTasksDownloadAtOnceIntoOneCache() async throws {
        let files = try model()
        let hub = hub(try start { serve(files, $0) })
        try await withThrowingTaskGroup(of: Int?.self) { group in
            for _ in 0..<8 { group.addTask { try await AutoTokenizer.from(pretrained: "a/b", hub: hub).eosTokenId } }
            for try await id in group { XCTAssertEqual(id, 2) }
        }
    }

    func testAPlainFileServerServesAsAMirror() throws {
        let body = try tinyBert().json()
        let server = try start { $0.method == "GET" ? .whole(200, body: body) : .whole(501) }
        for variables in [[:], ["HF_HUB_OFFLINE": "1"]] {
            XCTAssertEqual(try Tokenizer(pretrained: "a/b", hub: hub(server, variables)).vocabSize(), 12)
        }
    }

    func testAutoTokenizerGetsItsFilesAndThenWorksOffline() async throws {
        let templates = ["chat_template.jinja": "cat", "additional_chat_templates/other.jinja": "mat"]
        let files = try model().merging(templates) { own, _ in own }
        let listing = JSONValue.array(["other", "../x"].map { ["path": "additional_chat_templates/\($0).jinja"] })
        let server = try start { $0.path.hasPrefix("/api/") ? .whole(200, body: "\(listing)") : serve(files, $0) }
        let offline = hub(server, ["HF_HUB_OFFLINE": "true"])

        // With tokenizer.json alone it would load, and lack its config.
        _ = try Tokenizer(pretrained: "a/b", hub: hub(server))
        let early = await outcome { try await AutoTokenizer.from(pretrained: "a/b", hub: offline) }
        assertThrows(TokenizerError.hubUnavailable, "HF_HUB_OFFLINE", early.get)

        for hub in [hub(server), offline] {
            let model = try await AutoTokenizer.from(pretrained: "a/b", hub: hub)
            XCTAssertEqual(model.eosTokenId, 2)
            XCTAssertEqual(try model.applyChatTemplate(messages: [["role": "user"]], chatTemplate: "other"), [8])
        }
        let paths = server.requests.items.map(\.path)
        XCTAssertFalse(paths.contains { $0.hasSuffix("x.jinja") || $0.hasSuffix("vocab.txt") })
    }

    func testTheTokenFollowsNoRedirectToAnotherHost() throws {
        let body = try tinyBert().json()
        let other = try start { $0.method == "GET" ? .whole(200, body: body) : .whole(403) }
        let server = try start {
            let location = $0.path == "/moved" ? other.address + "/blob" : "/moved"
            return .whole(302, headers: ["Location": location, "X-Repo-Commit": commit])
        }
        XCTAssertEqual(try Tokenizer(pretrained: "a/b", authToken: "secret", hub: hub(server)).vocabSize(), 12)
        XCTAssertEqual(Set(server.requests.items.map(\.authorization)), ["Bearer secret"])
        XCTAssertEqual(other.requests.items.map(\.authorization), [nil])
    }

    func testAFileThatItsStoreHasLostIsNotTakenAsAbsent() async throws {
        let files = try model()
        let store = try start { _ in .whole(404) }
        let faulty = try start {
            guard $0.path.hasSuffix("tokenizer_config.json") else { return serve(files, $0) }
            return .whole(302, headers: ["Location": store.address, "X-Repo-Commit": commit])
        }
        let failed = await outcome { try await AutoTokenizer.from(pretrained: "a/b", hub: hub(faulty)) }
        assertThrows(TokenizerError.hubUnavailable, "HTTP 404", failed.get)
        let model = try await AutoTokenizer.from(pretrained: "a/b", hub: hub(start { serve(files, $0) }))
        XCTAssertEqual(model.eosTokenId, 2)
    }

    func testALoginPageIsNeverCachedAndTheCacheServesMeanwhile() throws {
        let files = try model()
        let portal = try start { _ in .whole(200, headers: ["Content-Type": "text/html; charset=utf-8"], body: "<p>") }
        assertThrows(TokenizerError.hubUnavailable, "web page") {
            try Tokenizer(pretrained: "a/b", revision: commit, hub: hub(portal))
        }
        for server in [try start { serve(files, $0) }, portal] {
            XCTAssertEqual(try Tokenizer(pretrained: "a/b", hub: hub(server)).vocabSize(), 12)
        }
        XCTAssertEqual(warnings.items.map { $0.contains("web page") }, [true])
    }

    func testATimeoutThatIsNotPositiveIsTheDefault() {
        let hub = Hub(environment: ["HOME": scratch.path, "HF_HUB_ETAG_TIMEOUT": "30", "HF_HUB_DOWNLOAD_TIMEOUT": "0"])
        XCTAssertEqual([hub.metadataTimeout, hub.timeout], [30, 10])
    }

    func testEachFaultHasItsErrorAndCachesNothing() throws {
        let (missing, denied) = (TokenizerError.hubNotFound, TokenizerError.hubAccessDenied)
        let unavailable = TokenizerError.hubUnavailable
        let faults: [(Reply, (String) -> TokenizerError, String)] = [
            (.whole(401), denied, "HF_TOKEN"),
            (.whole(401, headers: ["X-Error-Code": "RepoNotFound"]), missing, "no repository a/b"),
            (.whole(403, headers: ["X-Error-Code": "GatedRepo"]), denied, "gated"),
            (.whole(404), missing, "no tokenizer.json"),
            (.whole(404, headers: ["X-Error-Code": "RevisionNotFound"]), missing, "no revision main"),
            (.whole(429), unavailable, "HTTP 429"),
            (.whole(500), unavailable, "HTTP 500"),
            (.whole(302, headers: ["Location": "/again"]), unavailable, "redirected"),
            (.cut, unavailable, "tokenizer.json of a/b"),
        ]
        for (reply, kind, words) in faults {
            assertThrows(kind, words) { try Tokenizer(pretrained: "a/b", hub: hub(start { _ in reply })) }
        }
        assertThrows(unavailable, "nothing came for 0.5 seconds") {
            try Tokenizer(pretrained: "a/b", hub: hub(start { _ in .stalled }, ["HF_HUB_DOWNLOAD_TIMEOUT": "0.5"]))
        }
        XCTAssertEqual(cachedFiles, [])
    }

    func testAPassingFaultIsTriedAgainAndALastingOneFallsBackOnTheCache() throws {
        let (files, seen) = (try model(), Log<Void>())
        let server = try start { request in
            seen.append(())
            let served = serve(files, request)
            let replies = [.whole(429, headers: ["Retry-After": "0"]), served, .cut, served]
            return replies.dropFirst(seen.items.count - 1).first ?? .whole(500)
        }
        var patient = hub(server)
        patient.retries = 2
        XCTAssertEqual(try Tokenizer(pretrained: "a/b", hub: patient).vocabSize(), 12)
        XCTAssertEqual(warnings.items, [])
        XCTAssertEqual(try Tokenizer(pretrained: "a/b", hub: hub(server)).vocabSize(), 12)
        XCTAssertEqual(warnings.items.map { $0.contains("HTTP 500") }, [true])
    }

    func testCancellingTheTaskEndsAStalledDownload() async throws {
        let (requests, asked) = AsyncStream<Void>.makeStream()
        let server = try start { request in
            if request.method == "GET" { asked.yield() }
            return .stalled
        }
        let task = Task { [hub = hub(server, ["HF_HUB_DOWNLOAD_TIMEOUT": "60"])] in
            try await AutoTokenizer.from(pretrained: "a/b", hub: hub)
        }
        for await _ in requests { break }
        task.cancel()
        let result = await task.result
        XCTAssertThrowsError(try result.get()) { XCTAssert($0 is CancellationError) }
    }

    func testBadNamesAreRefusedBeforeAnyRequest() throws {
        let server = try start { _ in .whole(500) }
        for name in ["", "../up", "a/b/c", "not a name"] {
            assertThrows(TokenizerError.hubNotFound, "not a repository") {
                try Tokenizer(pretrained: name, hub: hub(server))
            }
        }
        assertThrows(TokenizerError.hubNotFound, "not a branch") {
            try Tokenizer(pretrained: "a/b", revision: "../up", hub: hub(server))
        }
        assertThrows(TokenizerError.invalidOption, "token") {
            try Tokenizer(pretrained: "a/b", authToken: "two\nlines", hub: hub(server))
        }
        XCTAssertEqual(server.requests.items.count, 0)
        XCTAssertFalse("\(hub(server, ["HF_TOKEN": "secret"]))".contains("secret"))
    }
}
