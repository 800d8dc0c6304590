"""What models, normalizers, pre-tokenizers, processors, decoders and trainers share."""
