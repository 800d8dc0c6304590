// Downloads a tokenizer from the Hugging Face Hub, and encodes with it.
//
//     swift run PretrainedTokenizerExample

import Tokenizers

let tokenizer = try Tokenizer(pretrained: "bert-base-cased")
print(try tokenizer.encode("Hey there!").tokens)  // ["[CLS]", "Hey", "there", "!", "[SEP]"]
