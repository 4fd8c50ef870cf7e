"""The GloVe tokenizer."""
