/* Loads a GGUF vocabulary and encodes texts with it, on Tokenloom or, with -DLLAMA_CPP, on
 * llama.cpp. gguf.py describes the arguments. */

#define _POSIX_C_SOURCE 200809L
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define END UINT32_MAX

static void fail(const char *message) {
    fprintf(stderr, "%s\n", message);
    exit(1);
}

/* Each library has `load`, and `encode`, which writes at most `len + 1` ids and gives their number. */
#ifdef LLAMA_CPP
#include <llama.h>

static const struct llama_vocab *vocab;

static void ignore(enum ggml_log_level level, const char *text, void *data) {
    (void)level, (void)text, (void)data;
}

static void start(void) {
    llama_log_set(ignore, NULL);
    llama_backend_init();
}

static void load(const char *path) {
    struct llama_model_params options = llama_model_default_params();
    options.vocab_only = true;
    struct llama_model *model = llama_model_load_from_file(path, options);
    if (!model) fail("llama.cpp cannot load the file");
    vocab = llama_model_get_vocab(model);
}

static size_t encode(const char *text, size_t len, uint32_t *out) {
    int count = llama_tokenize(vocab, text, (int)len, (llama_token *)out, (int)len + 1, false, true);
    if (count < 0) fail("llama.cpp cannot encode a text");
    return (size_t)count;
}
#else
#include <tokenloom.h>

static tl_tokenizer *tokenizer;

/* llama.cpp's tokenizer has no threads. */
static void start(void) { tl_set_threads(1); }

static void load(const char *path) {
    tl_pretrained *model;
    if (tl_pretrained_load(path, NULL, &model) || tl_pretrained_tokenizer(model, &tokenizer)) {
        fail(tl_error_message());
    }
}

static size_t encode(const char *text, size_t len, uint32_t *out) {
    static const tl_encode_options plain = {.size = sizeof plain, .flags = TL_ENCODE_NO_SPECIAL_TOKENS};
    static tl_ids ids;
    if (tl_encode_ids(tokenizer, text, len, &plain, &ids)) fail(tl_error_message());
    if (ids.len > len + 1) fail("a text has more tokens than bytes");
    memcpy(out, ids.data, ids.len * sizeof *out);
    return ids.len;
}
#endif

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    size_t size = strtoul(argv[2], NULL, 10), count = 0;
    char *texts = malloc(size);
    uint32_t first[8], *ids = malloc(2 * size * sizeof *ids);
    if (!texts || !ids || fread(texts, 1, size, stdin) != size) fail("cannot read the texts");
    /* Neither library is to pay for the first touch of this memory. */
    memset(ids, 0xFF, 2 * size * sizeof *ids);
    start();

    double started = now();
    load(argv[1]);
    encode("word", 4, first);
    double loaded = now();
    for (char *text = texts, *end; (end = memchr(text, 0xFF, texts + size - text)); text = end + 1) {
        count += encode(text, (size_t)(end - text), ids + count);
        ids[count++] = END;
    }
    printf("%.9g %.9g\n", loaded - started, now() - loaded);
    fwrite(ids, sizeof *ids, count, stdout);
    return 0;
}
