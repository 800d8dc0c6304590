"""Run transformers' tokenizers on Tokenloom: python patch_transformers.py [MODEL]"""

import sys

from transformers import AutoTokenizer

import tokenloom

model = sys.argv[1] if sys.argv[1:] else "bert-base-cased"
texts = ["Hey there!", "The results are those of transformers."]

before = AutoTokenizer.from_pretrained(model)
tokenloom.patch_transformers()
after = AutoTokenizer.from_pretrained(model)

print(after(texts)["input_ids"])
print("the same as before:", after(texts) == before(texts))
