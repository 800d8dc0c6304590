/* Tokenloom's C interface. Generated from the library's source: do not edit.
 *
 * Errors     A function that can fail returns a tl_status, zero on success. After a failure,
 *            tl_error_message() describes it, and the tokenizer and any file are as they were.
 *            A null pointer is TL_STATUS_ARGUMENT wherever it is not said to be allowed.
 *            A call that uses a tokenizer may fail with TL_STATUS_FORMAT if its parts do not fit
 *            together, and a bug in the library is TL_STATUS_INTERNAL.
 * Text       UTF-8, as a pointer and a length in bytes. It may hold NUL, and it is validated.
 *            An array or text of length zero may be null. Paths and names end with NUL.
 * Ownership  Arguments are borrowed until the call returns. An object that a function makes is
 *            the caller's, outlives its tokenizer, and goes to its own tl_*_free, which takes
 *            null too.
 * Buffers    tl_ids, tl_text, tl_texts, tl_passages and tl_encodings start as TL_EMPTY. A call
 *            replaces their contents and grows them as needed, so reusing one saves allocations.
 *            Free each once at the end.
 * Options    A struct whose first field is `size` may gain fields in later versions. Zero it,
 *            set `size` to its sizeof, then set what you need. Zero is always the default.
 * Threads    Any number of threads may use one object at once, edits included: a call keeps the
 *            tokenizer as it found it. Buffers, tl_flat and tl_json_lines serve one thread at a
 *            time. Tokenizers keep working in the child of a fork.
 */
