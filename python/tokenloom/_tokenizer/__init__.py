"""`Tokenizer`, in `tokenizer.py`, and the plain functions that its methods call."""
