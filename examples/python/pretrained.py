"""Load a model's tokenizer from the Hugging Face Hub, then encode and decode with it."""

import argparse

from tokenloom import Tokenizer, TokenloomError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", default="bert-base-cased", help="a Hub name or folder")
    parser.add_argument("text", nargs="?", default="Hey there!")
    arguments = parser.parse_args()
    try:
        tokenizer = Tokenizer.from_pretrained(arguments.name)
    except TokenloomError as error:
        parser.exit(1, f"{error}\n")

    encoding = tokenizer.encode(arguments.text)
    print("tokens: ", encoding.tokens)
    print("ids:    ", encoding.ids)
    print("offsets:", encoding.offsets)
    print("decoded:", tokenizer.decode(encoding.ids))

    batch = tokenizer.encode_arrays([arguments.text, "A second, longer text pads the first."])
    print("a padded batch:", batch.input_ids, sep="\n")


if __name__ == "__main__":
    main()
