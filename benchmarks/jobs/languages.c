/* C's side of the `languages` benchmarks. languages.py describes the arguments. */

#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <tokenloom.h>
#include <unistd.h>

static const tl_encode_options PLAIN = {.size = sizeof PLAIN, .flags = TL_ENCODE_NO_SPECIAL_TOKENS};
static tl_tokenizer *tokenizer;
static tl_str *texts;
static size_t count;
static tl_ids ids;

static void check(tl_status status) {
    if (status == TL_STATUS_OK) return;
    fprintf(stderr, "%s\n", tl_error_message());
    exit(1);
}

static void read_texts(const char *path) {
    FILE *file = fopen(path, "rb");
    char *text = NULL;
    size_t capacity = 0;
    for (ssize_t len; (len = getdelim(&text, &capacity, 0xFF, file)) > 0; text = NULL) {
        texts = realloc(texts, (count + 1) * sizeof *texts);
        texts[count++] = (tl_str){text, (size_t)len - 1};
    }
    fclose(file);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Lets the caller read this process's memory, and waits for it. */
static void check_in(double number) {
    printf("%.9g\n", number);
    fflush(stdout);
    getchar();
}

static void encode(tl_str text) {
    check(tl_encode_ids(tokenizer, text.data, text.len, &PLAIN, &ids));
}

static tl_flat_view encode_batch(const tl_str *strings, size_t len) {
    tl_flat *flat;
    tl_flat_view view;
    tl_batch batch = {.size = sizeof batch, .count = len, .strings = strings};
    check(tl_flat_new(tokenizer, &PLAIN, &flat));
    check(tl_flat_add(flat, &batch));
    check(tl_flat_read(flat, &view));
    return view;
}

static void mixed(size_t calls) {
    const tl_encode_options whole = {.size = sizeof whole, .flags = TL_ENCODE_CHAR_OFFSETS};
    for (size_t call = 0; call < calls / 3; call++) {
        tl_str text = texts[call % count];
        tl_encoding *encoding;
        tl_texts tokens = TL_EMPTY;
        tl_text decoded = TL_EMPTY;
        check(tl_encode(tokenizer, text.data, text.len, &whole, &encoding));
        check(tl_encoding_tokens(encoding, &tokens));
        encode(text);
        check(tl_decode(tokenizer, ids.data, ids.len, 0, &decoded));
        tl_text_free(&decoded);
        tl_texts_free(&tokens);
        tl_encoding_free(encoding);
    }
}

static void write_ids(const uint32_t *data, size_t len) {
    fwrite(data, sizeof *data, len, stdout);
    fwrite(&(uint32_t){TL_NONE}, sizeof *data, 1, stdout);
}

int main(int argc, char **argv) {
    if (argc != 5) return 2;
    const bool is_batch = !strcmp(argv[1], "batch"), is_mixed = !strcmp(argv[1], "mixed");
    const tl_str first[] = {{"ready", 5}, {"steady", 6}};
    check(tl_tokenizer_from_file(argv[2], &tokenizer));
    read_texts(argv[3]);
    encode(first[0]);
    tl_flat_view view = encode_batch(first, 2);
    if (is_mixed) mixed(3 * count);

    check_in(getpid());
    double start = now();
    if (is_batch) view = encode_batch(texts, count);
    else if (is_mixed) mixed(strtoul(argv[4], NULL, 10));
    else for (size_t i = 0; i < count; i++) encode(texts[i]);
    check_in(now() - start);

    for (size_t i = 0; i < count; i++) {
        if (is_batch) {
            write_ids(view.ids + view.bounds[i], view.bounds[i + 1] - view.bounds[i]);
        } else {
            encode(texts[i]);
            write_ids(ids.data, ids.len);
        }
    }
    return 0;
}
