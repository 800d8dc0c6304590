/* C's side of `make parity`. protocol.py describes the requests and the answers. */

#define _POSIX_C_SOURCE 200809L
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tokenloom.h>

#define TRY(call) do { tl_status status = (call); if (status) return status; } while (0)

static tl_tokenizer *loaded, *tokenizer;
static tl_pretrained *pretrained;
static tl_encoding *encoding;
static int64_t *current_ids;
static size_t current_count;

/* The request's fields, each with a NUL after it, and the answer's so far. */
static tl_str *fields;
static size_t count;
static FILE *answer;

/* Reused by every call. */
static tl_ids ids;
static tl_text text;
static tl_texts texts;

static long long number(size_t field) { return atoll(fields[field].data); }

static bool is(size_t field, const char *word) { return !strcmp(fields[field].data, word); }

static void put_bytes(const char *bytes, size_t len) {
    for (size_t i = 0; i < len; i++) fprintf(answer, "%02x", (unsigned char)bytes[i]);
}

static void put(const char *bytes, size_t len) {
    fputc(' ', answer);
    put_bytes(bytes, len);
}

static void put_numbers(const uint32_t *numbers, size_t len) {
    char digits[16];
    put("", 0);
    for (size_t i = 0; i < len; i++) {
        put_bytes(digits, (size_t)sprintf(digits, "%s%" PRIu32, i ? " " : "", numbers[i]));
    }
}

static tl_status put_field(const tl_encoding *source, uint32_t field) {
    TRY(tl_encoding_field(source, field, &ids));
    put_numbers(ids.data, ids.len);
    return TL_STATUS_OK;
}

static tl_status put_size(void) {
    size_t size;
    TRY(tl_vocab_size(tokenizer, true, &size));
    put_numbers(&(uint32_t){(uint32_t)size}, 1);
    return TL_STATUS_OK;
}

static tl_encode_options options(uint32_t flags) {
    if (!number(0)) flags |= TL_ENCODE_NO_SPECIAL_TOKENS;
    return (tl_encode_options){.size = sizeof(tl_encode_options), .flags = flags};
}

static uint32_t decode_flags(void) {
    return TL_DECODE_REJECT_UNKNOWN | (number(0) ? 0 : TL_DECODE_KEEP_SPECIAL_TOKENS);
}

static void resize_ids(size_t len) {
    current_ids = realloc(current_ids, (len + 1) * sizeof *current_ids);
    current_count = len;
}

static void replace(tl_tokenizer *made) {
    if (tokenizer != loaded) tl_tokenizer_free(tokenizer);
    tokenizer = made;
}

static tl_status adopt(tl_tokenizer *made) {
    replace(made);
    tl_tokenizer_free(loaded);
    loaded = made;
    return put_size();
}

static tl_status load(void) {
    tl_tokenizer *made;
    TRY(tl_tokenizer_from_file(fields[0].data, &made));
    return adopt(made);
}

static tl_status parse(void) {
    tl_tokenizer *made;
    TRY(tl_tokenizer_from_json(fields[0].data, fields[0].len, &made));
    return adopt(made);
}

static tl_status from_tiktoken(tl_tokenizer **made) {
    char specials[128];
    tl_tiktoken_options own = {.size = sizeof own};
    if (count > 2) {
        int len = snprintf(specials, sizeof specials, "{\"%s\": %lld}", fields[3].data, number(4));
        own.pattern = fields[2];
        own.special_tokens = (tl_str){specials, (size_t)len};
    }
    return tl_tokenizer_from_tiktoken(fields[1].data, &own, made);
}

static tl_status from_any_file(tl_tokenizer **made) {
    tl_pretrained *model;
    TRY(tl_pretrained_load(fields[1].data, NULL, &model));
    TRY(tl_pretrained_tokenizer(model, made));
    tl_pretrained_free(model);
    return TL_STATUS_OK;
}

static tl_status format(void) {
    tl_tokenizer *made;
    TRY(is(0, "sentencepiece") ? tl_tokenizer_from_sentencepiece(fields[1].data, &made)
        : is(0, "tiktoken")    ? from_tiktoken(&made)
                               : from_any_file(&made));
    return adopt(made);
}

static tl_status compile(void) {
    remove(fields[1].data);
    if (is(0, "model")) return tl_pretrained_save_compiled(pretrained, fields[1].data);
    return tl_tokenizer_save_compiled(tokenizer, fields[1].data);
}

static tl_status reset(void) {
    tl_tokenizer *made;
    TRY(tl_tokenizer_clone(loaded, &made));
    replace(made);
    return TL_STATUS_OK;
}

static tl_status add(void) {
    const uint32_t each[] = {TL_TOKEN_SPECIAL, TL_TOKEN_NORMALIZED, TL_TOKEN_SINGLE_WORD,
                             TL_TOKEN_LSTRIP, TL_TOKEN_RSTRIP};
    uint32_t flags = 0;
    for (size_t i = 0; i < fields[1].len; i++) flags |= fields[1].data[i] == '1' ? each[i] : 0;
    TRY(tl_tokenizer_add_tokens(tokenizer, fields, 1, flags));
    return put_size();
}

static tl_status lengths(void) {
    tl_truncation cut = {.size = sizeof cut, .max_length = number(0), .stride = number(1)};
    tl_padding fill = {.size = sizeof fill, .length = number(2), .token = {"[PAD]", 5}};
    TRY(tl_tokenizer_set_truncation(tokenizer, &cut));
    return tl_tokenizer_set_padding(tokenizer, &fill);
}

static tl_status encode_ids(void) {
    tl_encode_options chosen = options(0);
    TRY(tl_encode_ids(tokenizer, fields[1].data, fields[1].len, &chosen, &ids));
    put_numbers(ids.data, ids.len);
    return TL_STATUS_OK;
}

static tl_status batch(void) {
    static tl_flat *flat;
    tl_flat_view view;
    tl_batch all = {.size = sizeof all, .count = count, .strings = fields};
    tl_flat_free(flat);
    TRY(tl_flat_new(tokenizer, NULL, &flat));
    TRY(tl_flat_add(flat, &all));
    TRY(tl_flat_read(flat, &view));
    for (size_t i = 0; i < view.count; i++) {
        put_numbers(view.ids + view.bounds[i], view.bounds[i + 1] - view.bounds[i]);
    }
    return TL_STATUS_OK;
}

static tl_status encode(void) {
    tl_encode_options chosen = options(TL_ENCODE_CHAR_OFFSETS);
    tl_encoding *made;
    if (count == 2) {
        TRY(tl_encode(tokenizer, fields[1].data, fields[1].len, &chosen, &made));
    } else {
        const uint32_t shape[] = {1, 1};
        tl_batch pair = {.size = sizeof pair, .count = 1, .strings = fields + 1, .shape = shape};
        tl_encodings all = TL_EMPTY;
        TRY(tl_encode_batch(tokenizer, &pair, &chosen, &all));
        made = all.data[0];
        all.data[0] = NULL;
        tl_encodings_free(&all);
    }
    tl_encoding_free(encoding);
    encoding = made;
    TRY(put_field(encoding, TL_FIELD_IDS));
    resize_ids(ids.len);
    for (size_t i = 0; i < ids.len; i++) current_ids[i] = ids.data[i];
    TRY(put_field(encoding, TL_FIELD_TYPE_IDS));
    TRY(put_field(encoding, TL_FIELD_ATTENTION_MASK));
    return put_field(encoding, TL_FIELD_SPECIAL_TOKENS_MASK);
}

static tl_status tokens(void) {
    TRY(tl_encoding_tokens(encoding, &texts));
    for (size_t i = 0, start = 0; i < texts.ends.len; start = texts.ends.data[i++] + 1) {
        put(texts.text.data + start, texts.ends.data[i] - start);
    }
    return TL_STATUS_OK;
}

static tl_status offsets(void) { return put_field(encoding, TL_FIELD_OFFSETS); }

static tl_status overflow(void) {
    static tl_encodings windows;
    TRY(tl_encoding_overflowing(encoding, &windows));
    for (size_t i = 0; i < windows.len; i++) TRY(put_field(windows.data[i], TL_FIELD_IDS));
    return TL_STATUS_OK;
}

static tl_status use(void) {
    resize_ids(count);
    for (size_t i = 0; i < count; i++) current_ids[i] = number(i);
    return TL_STATUS_OK;
}

static tl_status decode(void) {
    TRY(tl_decode_i64(tokenizer, current_ids, current_count, decode_flags(), &text));
    put(text.data, text.len);
    return TL_STATUS_OK;
}

static tl_status stream(void) {
    static tl_stream *running;
    uint32_t stop;
    tl_stream_free(running);
    TRY(tl_stream_new_with_stops(tokenizer, decode_flags(), fields + 1, count - 1, &running));
    for (size_t i = 0; i < current_count; i++) {
        TRY(tl_stream_step(running, current_ids[i], &text));
        put(text.data, text.len);
    }
    TRY(tl_stream_finish(running, &text));
    put(text.data, text.len);
    TRY(tl_stream_stopped(running, &stop));
    if (stop == TL_NONE) put("", 0);
    else put(fields[1 + stop].data, fields[1 + stop].len);
    return TL_STATUS_OK;
}

static tl_status shorten(void) {
    const tl_str whole = fields[2];
    const uint32_t keep = is(1, "end") ? TL_KEEP_END : TL_KEEP_START;
    size_t kept;
    TRY(tl_truncate(tokenizer, whole.data, whole.len, number(0), keep, NULL, &kept));
    put(whole.data + (keep == TL_KEEP_END ? whole.len - kept : 0), kept);
    return TL_STATUS_OK;
}

static tl_status chunk(void) {
    static tl_passages bytes, points;
    tl_encode_options in_points = {.size = sizeof in_points, .flags = TL_ENCODE_CHAR_OFFSETS};
    tl_batch all = {.size = sizeof all, .count = count - 2, .strings = fields + 2};
    TRY(tl_chunk_batch(tokenizer, &all, number(0), number(1), NULL, &bytes));
    TRY(tl_chunk_batch(tokenizer, &all, number(0), number(1), &in_points, &points));
    for (size_t i = 0; i < bytes.len; i++) {
        const tl_passage place = bytes.data[i], counted = points.data[i];
        put(all.strings[place.text].data + place.start, place.end - place.start);
        put_numbers((uint32_t[]){counted.start, counted.end, counted.token_count}, 3);
    }
    return TL_STATUS_OK;
}

static tl_status train(void) {
    static tl_tokenizer *blank;
    static tl_training *training;
    char trainer[128], block[4096];
    const char *unknown = strcmp(fields[0].data, "Unigram") ? "" : ", \"unk_token\": \"<unk>\"";
    int len = sprintf(trainer, "{\"vocab_size\": %lld, \"special_tokens\": [\"<unk>\"]%s}",
                      number(1), unknown);
    tl_tokenizer_free(blank);
    TRY(tl_tokenizer_from_json(fields[4].data, fields[4].len, &blank));
    tl_training_free(training);
    TRY(tl_training_new(blank, trainer, (size_t)len, &training));
    TRY(tl_training_add_files(training, &fields[2].data, 1, NULL));
    TRY(tl_training_apply(training, blank));
    TRY(tl_tokenizer_save(blank, fields[3].data, true));

    FILE *saved = fopen(fields[3].data, "rb");
    put("", 0);
    for (size_t got; (got = fread(block, 1, sizeof block, saved));) put_bytes(block, got);
    fclose(saved);
    return TL_STATUS_OK;
}

static tl_status folder(void) {
    tl_pretrained *made;
    uint32_t numbers[3];
    TRY(tl_pretrained_load(fields[0].data, NULL, &made));
    tl_pretrained_free(pretrained);
    pretrained = made;
    TRY(tl_pretrained_special_id(pretrained, "eos_token", &numbers[0]));
    TRY(tl_pretrained_special_id(pretrained, "bos_token", &numbers[1]));
    TRY(tl_pretrained_setting(pretrained, TL_SETTING_MAX_LENGTH, &numbers[2]));
    put_numbers(numbers, 3);
    return TL_STATUS_OK;
}

static tl_status reply(void) {
    uint32_t given[count];
    for (size_t i = 0; i < count; i++) given[i] = (uint32_t)number(i);
    TRY(tl_pretrained_decode(pretrained, given, count, TL_DECODE_KEEP_SPECIAL_TOKENS, &text));
    put(text.data, text.len);
    return TL_STATUS_OK;
}

/* The fields from `first` up to `end` as a JSON array, which replaces the one in `*json`. */
static tl_str array(size_t first, size_t end, char **json) {
    size_t len;
    free(*json);
    FILE *file = open_memstream(json, &len);
    for (size_t i = first; i < end; i++) fprintf(file, "%c%s", i > first ? ',' : '[', fields[i].data);
    fputc(']', file);
    fclose(file);
    return (tl_str){*json, len};
}

static tl_status chat(void) {
    static char *messages, *tools;
    tl_chat given = {.size = sizeof given, .flags = TL_CHAT_GENERATION_PROMPT};
    given.messages = array(1, count, &messages);
    if (fields[0].len) given.tools = array(0, 1, &tools);
    TRY(tl_chat_render(pretrained, &given, &text));
    put(text.data, text.len);
    TRY(tl_chat_encode(pretrained, &given, &ids));
    put_numbers(ids.data, ids.len);
    given.flags |= TL_CHAT_TRUST_CONTROL_TOKENS;
    TRY(tl_chat_encode(pretrained, &given, &ids));
    put_numbers(ids.data, ids.len);
    return TL_STATUS_OK;
}

static tl_status mask(void) {
    static char *messages;
    static tl_ids flags;
    tl_chat given = {.size = sizeof given, .messages = array(0, count, &messages)};
    tl_status outcome = tl_chat_encode_with_mask(pretrained, &given, &ids, &flags);
    if (outcome != TL_STATUS_WARNING) TRY(outcome);
    put_numbers(ids.data, ids.len);
    put_numbers(flags.data, flags.len);
    return TL_STATUS_OK;
}

static const struct {
    const char *name;
    tl_status (*run)(void);
} COMMANDS[] = {
    {"load", load},       {"parse", parse},     {"reset", reset},       {"add", add},
    {"lengths", lengths}, {"ids", encode_ids},  {"batch", batch},       {"encode", encode},
    {"tokens", tokens},   {"offsets", offsets}, {"overflow", overflow}, {"use", use},
    {"decode", decode},   {"stream", stream},   {"train", train},       {"format", format},
    {"chunk", chunk},     {"folder", folder},   {"truncate", shorten},  {"reply", reply},
    {"chat", chat},       {"mask", mask},       {"compile", compile},
};

static const char *kind(tl_status status) {
    switch (status) {
    case TL_STATUS_IO: return "io";
    case TL_STATUS_FORMAT: return "format";
    case TL_STATUS_OPTION: return "option";
    case TL_STATUS_TEXT: return "text";
    case TL_STATUS_ENCODE: return "encode";
    case TL_STATUS_UNKNOWN_ID: return "unknown-id";
    case TL_STATUS_LIMIT: return "limit";
    case TL_STATUS_TRAINING: return "training";
    case TL_STATUS_UNSUPPORTED: return "unsupported";
    case TL_STATUS_TEMPLATE: return "template";
    default: return "other";
    }
}

static int nibble(char digit) { return digit < 'a' ? digit - '0' : digit - 'a' + 10; }

/* Fills `fields`, decoding each where it stands, and leaves the command alone in `line`. */
static void unpack(char *line) {
    char *in = line + strcspn(line, " \n");
    for (count = 0; *in == ' '; count++) {
        char *out = ++in;
        fields = realloc(fields, (count + 1) * sizeof *fields);
        fields[count].data = out;
        for (; *in > ' '; in += 2) *out++ = (char)(nibble(in[0]) * 16 + nibble(in[1]));
        fields[count].len = (size_t)(out - fields[count].data);
    }
    line[strcspn(line, " \n")] = '\0';
    for (size_t i = 0; i < count; i++) ((char *)fields[i].data)[fields[i].len] = '\0';
}

int main(void) {
    char *line = NULL, *written;
    size_t capacity = 0, size;
    while (getline(&line, &capacity, stdin) > 0) {
        size_t command = 0;
        unpack(line);
        while (strcmp(line, COMMANDS[command].name)) {
            if (++command == sizeof COMMANDS / sizeof *COMMANDS) return 2;
        }
        answer = open_memstream(&written, &size);
        tl_status status = COMMANDS[command].run();
        if (status) {
            rewind(answer);
            put(kind(status), strlen(kind(status)));
            put(tl_error_message(), strlen(tl_error_message()));
        }
        fclose(answer);
        printf("%s%.*s\n", status ? "error" : "ok", (int)size, written);
        free(written);
    }
    free(line);
    return 0;
}
