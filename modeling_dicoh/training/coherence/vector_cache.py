"""Caches utterance vectors on disk, since a frozen encoder is nearly all of the cost of training a head on it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import blake2b
from pathlib import Path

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
    """Encodes only what no earlier step or run has. It holds hashes and vectors, and no text."""

    def __init__(self, encoder: SentenceEncoder, database: sqlite3.Connection) -> None:
        self.encoder, self.database = encoder, database
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")

    def __call__(self, words: Tensor, lengths: Tensor) -> Tensor:
        keys = _make_keys(words, lengths)
        vectors = {}
        for key in keys:
            if row := self.database.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone():
                vectors[key] = row[0]
        if new_keys := [key for key in keys if key not in vectors]:
            is_new = torch.tensor([key not in vectors for key in keys], device=words.device)
            encoded = self.encoder.encode(words[is_new.repeat_interleave(lengths)], lengths[is_new])
            new = {key: vector.tobytes() for key, vector in zip(new_keys, encoded.half().cpu().numpy(), strict=True)}
            with self.database:
                self.database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", new.items())
            vectors |= new
        # New vectors go through float16 too, so that a run does not depend on what was cached.
        table = torch.frombuffer(bytearray().join(vectors[key] for key in keys), dtype=torch.float16)
        return table.view(len(keys), self.encoder.views, -1).to(words.device)


def _make_keys(words: Tensor, lengths: Tensor) -> list[bytes]:
    """Hash each utterance's tokens, together with the precision that they would be encoded in."""
    device_type, dtype = words.device.type, torch.float32
    if torch.is_autocast_enabled(device_type):
        dtype = torch.get_autocast_dtype(device_type)
    utterances = np.split(words.cpu().numpy(), lengths.cumsum(dim=0)[:-1].tolist())
    return [blake2b(tokens.tobytes(), digest_size=16, key=str(dtype).encode()).digest() for tokens in utterances]


def locate_cache(encoder: SentenceEncoder) -> Path:
    folder = cached_assets_path("dicoh", "utterance-vectors", f"layout-{LAYOUT}")
    return folder / f"{str(encoder.config.encoder_sha256)[:16]}-{encoder.views}.sqlite"


@contextmanager
def cache_vectors(model: DiCohForCoherence) -> Iterator[None]:
    """Within the block, a model with a sentence encoder takes its vectors from the cache."""
    encoder = model.encoder
    if not isinstance(encoder, SentenceEncoder):
        yield
        return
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
