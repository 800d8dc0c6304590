internal import TokenloomObjects

extension Tokenizer {
    /// Writes a `tokenizer.json`. If that fails, an old file stays as it was.
    public func save(to file: some FileLocation, pretty: Bool = true) throws {
        try checkStages()
        let path = try file.pathBytes
        try bridged { try object.save(path: path, pretty: pretty) }
    }

    /// Writes the compiled form, which loads in a few milliseconds. If that fails, an old file stays as it was.
    public func saveCompiled(to file: some FileLocation) throws {
        try checkStages()
        let path = try file.pathBytes
        try bridged { try object.saveCompiled(path: path, config: nil) }
    }

    /// The text of a `tokenizer.json`.
    public func json(pretty: Bool = false) -> String {
        object.toJson(pretty: pretty)
    }
}
