"""What a tokenizer gives back: encodings, arrays, word counts and explanations."""
