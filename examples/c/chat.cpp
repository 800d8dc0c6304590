// What an inference engine needs: a model's folder or GGUF file, a prompt, and the reply as a stream.
//
//     cmake -S examples/c -B build -DCMAKE_PREFIX_PATH=$HOME/.local && cmake --build build
//     build/chat MODEL '[{"role": "user", "content": "Hi"}]'

#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <tokenloom.h>

namespace {

void check(tl_status status) {
    if (status != TL_STATUS_OK) throw std::runtime_error(tl_error_message());
}

// Owns the object that `make` stores in its last argument.
template <typename T, typename Make, typename... Arguments>
std::unique_ptr<T, void (*)(T *)> own(void (*release)(T *), Make make, Arguments... arguments) {
    T *object = nullptr;
    check(make(arguments..., &object));
    return {object, release};
}

struct Buffers {
    tl_ids ids = TL_EMPTY;
    tl_text text = TL_EMPTY;

    ~Buffers() {
        tl_ids_free(&ids);
        tl_text_free(&text);
    }
};

void run(const char *path, const std::string &messages) {
    Buffers out;
    auto model = own(tl_pretrained_free, tl_pretrained_load, path, nullptr);
    auto tokenizer = own(tl_tokenizer_free, tl_pretrained_tokenizer, model.get());
    uint32_t eos, limit;
    check(tl_pretrained_special_id(model.get(), "eos_token", &eos));
    check(tl_pretrained_setting(model.get(), TL_SETTING_MAX_LENGTH, &limit));

    tl_chat chat = TL_EMPTY;
    chat.size = sizeof chat;
    chat.messages = {messages.data(), messages.size()};
    chat.flags = TL_CHAT_GENERATION_PROMPT;
    check(tl_chat_encode(model.get(), &chat, &out.ids));
    if (out.ids.len >= limit) throw std::runtime_error("the prompt leaves no room for a reply");
    const std::vector<int64_t> prompt(out.ids.data, out.ids.data + out.ids.len);
    std::cout << "prompt:";
    for (int64_t id : prompt) std::cout << ' ' << id;

    // An engine would now sample ids. Those of a fixed text stand in for them.
    const std::string reply = "the cat sat. the mat";
    check(tl_encode_ids(tokenizer.get(), reply.data(), reply.size(), nullptr, &out.ids));

    const tl_str stops[] = {{".", 1}};
    auto stream = own(tl_stream_free, tl_stream_new_with_stops, tokenizer.get(), 0, stops, 1);
    check(tl_stream_prime(stream.get(), prompt.data(), prompt.size()));
    std::cout << "\nreply:";
    uint32_t stop = TL_NONE;
    for (size_t i = 0; i < out.ids.len && out.ids.data[i] != eos && stop == TL_NONE; i++) {
        check(tl_stream_step(stream.get(), out.ids.data[i], &out.text));
        std::cout.write(out.text.data, out.text.len).flush();
        check(tl_stream_stopped(stream.get(), &stop));
    }
    check(tl_stream_finish(stream.get(), &out.text));
    std::cout.write(out.text.data, out.text.len) << '\n';
}

}  // namespace

int main(int argc, char **argv) try {
    if (argc != 3) throw std::runtime_error("usage: chat MODEL MESSAGES");
    run(argv[1], argv[2]);
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
