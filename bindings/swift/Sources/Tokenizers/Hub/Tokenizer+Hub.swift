import Foundation

extension Tokenizer {
    /// Loads the `tokenizer.json` of a repository on the Hugging Face Hub, and blocks while it is
    /// downloaded. `AutoTokenizer` does not block, and reads the model's config too.
    public convenience init(
        pretrained name: String, revision: String = "main", authToken: String? = nil, hub: Hub = Hub()
    ) throws {
        let repository = try Repository(name, revision: revision, authToken: authToken, hub: hub, currentTask)
        let folder = try repository.fetch { tried, _ in tried.isEmpty ? ["tokenizer.json"] : [] }
        try self.init(contentsOfFile: folder.appendingPathComponent("tokenizer.json"))
    }
}
