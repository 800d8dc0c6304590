// Swift's side of tests/python/test_hub_scenarios.py: a request on each line, and an answer for each.

import Foundation
import Tokenizers

struct Request: Decodable {
    struct Load: Decodable {
        let name: String
        let plain: Bool?
        let revision: String?, token: String?, subfolder: String?, cache_dir: String?
    }

    let folder: String
    let env: [String: String]
    let load: Load
    let waits: Bool
}

func load(_ request: Request) async throws -> String {
    let (load, text) = (request.load, "cat <new> <end>")
    var hub = Hub(environment: request.env)
    if let folder = load.cache_dir { hub.cacheDirectory = URL(fileURLWithPath: folder) }
    if !request.waits { hub.retries = 0 }
    let revision = load.revision ?? "main"
    if load.plain == true {
        let tokenizer = try Tokenizer(pretrained: load.name, revision: revision, authToken: load.token, hub: hub)
        return "\(try tokenizer.encodeIds(text, addSpecialTokens: false))"
    }
    let model = try await AutoTokenizer.from(
        pretrained: load.name, revision: revision, subfolder: load.subfolder ?? "", authToken: load.token, hub: hub)
    let messages: [JSONValue] = [["role": "user", "content": "Hi"]]
    let chats = [
        Chat(messages: messages), Chat(messages: messages, tools: [["name": "f"]]),
        Chat(messages: messages, template: "rag"),
    ]
    let rendered = model.hasChatTemplate ? chats.map { (try? model.render($0)) ?? "-" } : []
    return (["\(try model.encode(text: text, addSpecialTokens: false))"] + rendered).joined(separator: " ")
}

func kind(of error: TokenizerError) -> String {
    switch error {
    case .hubNotFound: "not found"
    case .hubAccessDenied: "denied"
    case .hubUnavailable: "unavailable"
    case .invalidOption: "option"
    default: "other"
    }
}

func answer(_ request: Request) async throws -> JSONValue {
    _ = FileManager.default.changeCurrentDirectoryPath(request.folder)
    let (warnings, sink) = AsyncStream<String>.makeStream()
    Tokenizer.warningHandler = { sink.yield($0) }
    do {
        let result = try await load(request)
        sink.finish()
        return ["gives": .string(result), "warns": .bool(await warnings.contains { _ in true })]
    } catch let error as TokenizerError {
        return ["fails": .string(kind(of: error)), "says": .string(error.description)]
    }
}

while let line = readLine() {
    let reply = try await answer(JSONDecoder().decode(Request.self, from: Data(line.utf8)))
    try FileHandle.standardOutput.write(contentsOf: Data("\(reply)\n".utf8))
}
