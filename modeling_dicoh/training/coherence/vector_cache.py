"""Caches utterance vectors on disk, since a frozen encoder is nearly all of the cost of training a head on it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import blake2b, sha256
from pathlib import Path
from typing import cast

import numpy as np
import torch
from huggingface_hub import cached_assets_path
from torch import Tensor

from dataset_scripts.errors import InputError

from ...model import DiCohForCoherence
from ...model.sentence_encoder import SentenceEncoder

LAYOUT = 1  # Raise it when `SentenceEncoder.encode` changes, so that no older vector is taken for a new one.
LOCK_SECONDS = 600


class VectorCache:
    """Encodes only the utterances that no earlier step or run has encoded. It stores hashes and vectors, not text."""

    def __init__(self, encoder: SentenceEncoder, database: sqlite3.Connection) -> None:
        self.encoder, self.database = encoder, database
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")

    def __call__(self, words: Tensor, lengths: Tensor) -> Tensor:
        """Return the vectors of utterances whose tokens lie end to end, as ``SentenceEncoder.encode`` does."""
        keys = _make_keys(words, lengths)
        vectors = self._look_up(keys)
        new_keys = [key for key in keys if key not in vectors]
        if new_keys:
            is_new = torch.tensor([key not in vectors for key in keys], device=words.device)
            encoded = self.encoder.encode(words[is_new.repeat_interleave(lengths)], lengths[is_new])
            vectors |= self._store(new_keys, encoded)
        # New vectors go through float16 too, so that a run does not depend on what was cached.
        table = torch.frombuffer(bytearray().join(vectors[key] for key in keys), dtype=torch.float16)
        return table.view(len(keys), self.encoder.views, -1).to(words.device)

    def _look_up(self, keys: list[bytes]) -> dict[bytes, bytes]:
        vectors = {}
        for key in keys:
            if row := self.database.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone():
                vectors[key] = row[0]
        return vectors

    def _store(self, keys: list[bytes], encoded: Tensor) -> dict[bytes, bytes]:
        """Store vectors in float16, and return the bytes that were stored under each key."""
        rows = encoded.half().cpu().numpy()
        vectors = {key: row.tobytes() for key, row in zip(keys, rows, strict=True)}
        with self.database:
            self.database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors.items())
        return vectors


def _make_keys(words: Tensor, lengths: Tensor) -> list[bytes]:
    """Hash each utterance's tokens, together with the precision that they would be encoded in."""
    device_type, dtype = words.device.type, torch.float32
    if torch.is_autocast_enabled(device_type):
        dtype = torch.get_autocast_dtype(device_type)
    utterances = np.split(words.cpu().numpy(), lengths.cumsum(dim=0)[:-1].tolist())
    return [blake2b(tokens.tobytes(), digest_size=16, key=str(dtype).encode()).digest() for tokens in utterances]


def locate_cache(encoder: SentenceEncoder) -> Path:
    """Return the path of an encoder's cache, among Hugging Face's cached assets."""
    folder = cached_assets_path("dicoh", "utterance-vectors", f"layout-{LAYOUT}")
    config = encoder.config
    usage = repr((config.encoder_sha256, config.pooling, config.opening_token_ids))
    return folder / f"{sha256(usage.encode()).hexdigest()[:16]}-{encoder.views}.sqlite"


@contextmanager
def cache_vectors(model: DiCohForCoherence) -> Iterator[None]:
    """Take a frozen encoder's vectors from the cache within the block. A model with word vectors is left alone."""
    if model.encoder.has_word_vectors:
        yield
        return
    encoder = cast(SentenceEncoder, model.encoder)
    path = locate_cache(encoder)
    try:
        with closing(sqlite3.connect(path, timeout=LOCK_SECONDS)) as database:
            encoder.cache = VectorCache(encoder, database)
            yield
    except sqlite3.Error as error:
        raise InputError(
            f"{path}: the cache of utterance vectors failed ({error}). Delete it or set HF_ASSETS_CACHE, then --resume."
        ) from error
    finally:
        encoder.cache = None
