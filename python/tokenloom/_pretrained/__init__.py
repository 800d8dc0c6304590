"""`AutoTokenizer`: a model's config, its chat format and its tool schemas."""
