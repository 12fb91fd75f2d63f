"""Rewrites the shipped table of word vectors from the files of the `wordllama` package, which it does not import.

uv pip install --no-deps --target /tmp/wordllama wordllama==0.4.0.post1
python -m benchmarks.word_vectors /tmp/wordllama/wordllama
"""

import sys

from backlore.search.embeddings import read_model
from backlore.search.pieces import SHIPPED_TABLE

if __name__ == "__main__":
    package = sys.argv[1]
    tokenizer, weights = "tokenizers/l2_supercat_tokenizer_config.json", "weights/l2_supercat_256.safetensors"
    read_model(f"{package}/{tokenizer}", f"{package}/{weights}").save(SHIPPED_TABLE)
