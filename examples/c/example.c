/* Trains a tokenizer, saves and loads it, encodes a text and a batch, and decodes as a stream.
 * It is both C99 and C++11.
 *
 *     cc example.c $(pkg-config --cflags --libs tokenloom) -o example
 *     ./example CORPUS.txt tokenizer.json [TEXT]
 */

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <tokenloom.h>

/* Leaves for the function's clean-up if the call fails. */
#define TRY(call) do { if ((status = (call)) != TL_STATUS_OK) goto done; } while (0)

/* An empty byte-level BPE, as a tokenizer.json describes it. */
static const char UNTRAINED[] =
    "{\"pre_tokenizer\": {\"type\": \"ByteLevel\", \"add_prefix_space\": false},"
    " \"model\": {\"type\": \"BPE\", \"vocab\": {}, \"merges\": []}}";
static const char TRAINER[] = "{\"vocab_size\": 1000, \"special_tokens\": [\"<|end|>\"]}";

static tl_status train(const char *corpus, const char *path) {
    tl_status status;
    tl_tokenizer *tokenizer = NULL;
    tl_training *training = NULL;
    size_t size;

    TRY(tl_tokenizer_from_json(UNTRAINED, strlen(UNTRAINED), &tokenizer));
    TRY(tl_training_new(tokenizer, TRAINER, strlen(TRAINER), &training));
    TRY(tl_training_add_files(training, &corpus, 1, NULL));
    TRY(tl_training_apply(training, tokenizer));
    TRY(tl_tokenizer_save(tokenizer, path, true));
    TRY(tl_vocab_size(tokenizer, true, &size));
    printf("learned %zu tokens\n", size);
done:
    tl_training_free(training);
    tl_tokenizer_free(tokenizer);
    return status;
}

/* Prints each token's id, the bytes of the text that it came from, and its spelling. */
static tl_status show_tokens(const tl_tokenizer *tokenizer, const char *text) {
    tl_status status;
    tl_encoding *encoding = NULL;
    tl_ids ids = TL_EMPTY, offsets = TL_EMPTY;
    tl_texts tokens = TL_EMPTY;
    tl_encode_options options = TL_EMPTY;
    options.size = sizeof options;
    options.flags = TL_ENCODE_BYTE_OFFSETS;

    TRY(tl_encode(tokenizer, text, strlen(text), &options, &encoding));
    TRY(tl_encoding_field(encoding, TL_FIELD_IDS, &ids));
    TRY(tl_encoding_field(encoding, TL_FIELD_OFFSETS, &offsets));
    TRY(tl_encoding_tokens(encoding, &tokens));
    for (size_t i = 0; i < ids.len; i++) {
        const char *token = tokens.text.data + (i == 0 ? 0 : tokens.ends.data[i - 1] + 1);
        printf("%5" PRIu32 "  %2" PRIu32 "..%-2" PRIu32 "  %s\n", ids.data[i], offsets.data[2 * i],
               offsets.data[2 * i + 1], token);
    }
done:
    tl_texts_free(&tokens);
    tl_ids_free(&offsets);
    tl_ids_free(&ids);
    tl_encoding_free(encoding);
    return status;
}

/* Encodes several texts at once, on the library's threads. */
static tl_status count_batch(const tl_tokenizer *tokenizer, const char *text) {
    tl_status status;
    tl_flat *flat = NULL;
    tl_flat_view view;
    const tl_str texts[] = {{text, strlen(text)}, {"", 0}, {"a\0b", 3}};
    tl_batch batch = TL_EMPTY;
    batch.size = sizeof batch;
    batch.count = sizeof texts / sizeof *texts;
    batch.strings = texts;

    TRY(tl_flat_new(tokenizer, NULL, &flat));
    TRY(tl_flat_add(flat, &batch));
    TRY(tl_flat_read(flat, &view));
    for (size_t i = 0; i < view.count; i++) {
        printf("text %zu has %" PRIu64 " tokens\n", i, view.bounds[i + 1] - view.bounds[i]);
    }
done:
    tl_flat_free(flat);
    return status;
}

/* Prints text as its ids arrive. A character that spans several tokens comes out whole. */
static tl_status stream_back(const tl_tokenizer *tokenizer, const char *text) {
    tl_status status;
    tl_stream *stream = NULL;
    tl_ids ids = TL_EMPTY;
    tl_text piece = TL_EMPTY;

    TRY(tl_encode_ids(tokenizer, text, strlen(text), NULL, &ids));
    TRY(tl_stream_new(tokenizer, 0, &stream));
    printf("streamed: ");
    for (size_t i = 0; i < ids.len; i++) {
        TRY(tl_stream_step(stream, ids.data[i], &piece));
        fwrite(piece.data, 1, piece.len, stdout);
    }
    TRY(tl_stream_finish(stream, &piece));
    puts(piece.data);
done:
    tl_text_free(&piece);
    tl_ids_free(&ids);
    tl_stream_free(stream);
    return status;
}

int main(int argc, char **argv) {
    tl_status status;
    tl_tokenizer *tokenizer = NULL;
    const char *text = argc > 3 ? argv[3] : "Hello, y'all! How are you 😁 ?";
    if (argc < 3) {
        fprintf(stderr, "usage: %s CORPUS.txt tokenizer.json [TEXT]\n", argv[0]);
        return 2;
    }

    TRY(train(argv[1], argv[2]));
    TRY(tl_tokenizer_from_file(argv[2], &tokenizer));
    TRY(show_tokens(tokenizer, text));
    TRY(count_batch(tokenizer, text));
    TRY(stream_back(tokenizer, text));
done:
    if (status != TL_STATUS_OK) fprintf(stderr, "error %d: %s\n", (int)status, tl_error_message());
    tl_tokenizer_free(tokenizer);
    return status != TL_STATUS_OK;
}
