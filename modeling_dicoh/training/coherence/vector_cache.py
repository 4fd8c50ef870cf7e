"""Utterance vectors on disk, since the frozen encoder is nearly all of the cost of training a head on it."""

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
        kind = words.device.type
        precision = str(torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else torch.float32).encode()
        utterances = np.split(words.cpu().numpy(), lengths.cumsum(dim=0)[:-1].tolist())
        keys = [blake2b(own.tobytes(), digest_size=16, key=precision).digest() for own in utterances]
        found = [self.database.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone() for key in keys]
        vectors = {key: row[0] for key, row in zip(keys, found, strict=True) if row}
        if not all(found):
            is_new = torch.tensor([row is None for row in found], device=words.device)
            encoded = self.encoder.encode(words[is_new.repeat_interleave(lengths)], lengths[is_new])
            new_keys = (key for key, row in zip(keys, found, strict=True) if row is None)
            new = {key: own.tobytes() for key, own in zip(new_keys, encoded.half().cpu().numpy(), strict=True)}
            with self.database:
                self.database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", new.items())
            vectors |= new
        # New vectors go through float16 too, so that a run does not depend on what was cached.
        table = torch.frombuffer(bytearray().join(vectors[key] for key in keys), dtype=torch.float16)
        return table.view(len(keys), self.encoder.views, -1).to(words.device)


def cache_path(encoder: SentenceEncoder) -> Path:
    folder = cached_assets_path("dicoh", "utterance-vectors", f"layout-{LAYOUT}")
    return folder / f"{str(encoder.config.encoder_sha256)[:16]}-{encoder.views}.sqlite"


@contextmanager
def cache_vectors(model: DiCohForCoherence) -> Iterator[None]:
    """Within the block, a model with a sentence encoder takes its vectors from the cache."""
    encoder = model.encoder
    if not isinstance(encoder, SentenceEncoder):
        yield
        return
    path = cache_path(encoder)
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
