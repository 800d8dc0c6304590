"""Gets a tokenizer's files from the Hugging Face Hub. `repository.py` is the way in."""
