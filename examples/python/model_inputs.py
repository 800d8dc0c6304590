"""Makes the arrays that a question-answering model takes, without transformers.

Usage: python model_inputs.py [NAME_OR_FOLDER]
"""

import sys

from tokenloom import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(sys.argv[1] if sys.argv[1:] else "bert-base-cased")
passage = "The cat sat on the mat. Then it left the house, and slept all day in the sun."
batch = tokenizer(
    "Where did it sleep?",
    passage,
    truncation="only_second",
    max_length=20,
    stride=4,
    padding=True,
    return_overflowing_tokens=True,
    return_offsets_mapping=True,
    return_tensors="np",
)
# An ONNX session takes these as they are: session.run(None, inputs).
inputs = {name: batch[name] for name in tokenizer.model_input_names}
print({name: array.shape for name, array in inputs.items()})
for row, offsets in enumerate(batch["offset_mapping"]):
    spans = offsets[[sequence == 1 for sequence in batch.sequence_ids(row)]]
    print(f"row {row}: {passage[spans[0, 0] : spans[-1, 1]]}")
