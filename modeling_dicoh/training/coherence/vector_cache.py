"""Caches what frozen models compute on disk, since that is nearly all of the cost of training a head on them."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from hashlib import blake2b, sha256
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import cached_assets_path
from torch import Tensor

from dataset_scripts.errors import InputError

from ...model import DiCohForCoherence
from ...model.language_model import STATE_VIEWS, Reply, find_windows
from ...model.reader import Reader
from ...model.sentence_encoder import SentenceEncoder

LAYOUT = 1  # Raise it when `SentenceEncoder.encode` or `Reader.read` changes, so that no older vector is taken.
LOCK_SECONDS = 600


class VectorCache:
    """Computes only the vectors that no earlier step or run has. It stores hashes and vectors, not text."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._explain_failure():
            self.database = sqlite3.connect(path, timeout=LOCK_SECONDS)
            self.database.execute("PRAGMA journal_mode = WAL")
            self.database.execute("PRAGMA synchronous = NORMAL")
            self.database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")

    def close(self) -> None:
        self.database.close()

    @contextmanager
    def _explain_failure(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(
                f"{self.path}: the cache of utterance vectors failed ({error}). "
                "Delete it or set HF_ASSETS_CACHE, then --resume."
            ) from error

    def fetch(self, keys: list[bytes], compute: Callable[[list[bool]], Tensor]) -> Tensor:
        """Return a flat row for each key. ``compute`` is told which are new, and returns the vectors of those."""
        with self._explain_failure():
            vectors = self._look_up(keys)
            if new_keys := [key for key in keys if key not in vectors]:
                vectors |= self._store(new_keys, compute([key not in vectors for key in keys]))
        # New vectors go through float16 too, so that a run does not depend on what was cached.
        table = torch.frombuffer(bytearray().join(vectors[key] for key in keys), dtype=torch.float16)
        return table.view(len(keys), -1)

    def _look_up(self, keys: list[bytes]) -> dict[bytes, bytes]:
        vectors = {}
        for key in keys:
            if row := self.database.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone():
                vectors[key] = row[0]
        return vectors

    def _store(self, keys: list[bytes], encoded: Tensor) -> dict[bytes, bytes]:
        """Store vectors in float16, and return the bytes that were stored under each key."""
        vectors: dict[bytes, bytes] = {}
        for key, row in zip(keys, encoded.half().cpu().numpy(), strict=True):
            vectors.setdefault(key, row.tobytes())  # The database too keeps the first of two with one key.
        with self.database:
            self.database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors.items())
        return vectors


def _make_key(numbers: np.ndarray, device: torch.device) -> bytes:
    """Hash tokens, together with the precision that they would be read in."""
    dtype = torch.get_autocast_dtype(device.type) if torch.is_autocast_enabled(device.type) else torch.float32
    return blake2b(numbers.tobytes(), digest_size=16, key=str(dtype).encode()).digest()


def _encode_utterances(encoder: SentenceEncoder, cache: VectorCache, words: Tensor, lengths: Tensor) -> Tensor:
    """Return what ``SentenceEncoder.encode`` does."""

    def encode(flags: list[bool]) -> Tensor:
        is_new = torch.tensor(flags, device=words.device)
        return encoder.encode(words[is_new.repeat_interleave(lengths)], lengths[is_new])

    utterances = np.split(words.cpu().numpy(), lengths.cumsum(dim=0)[:-1].tolist())
    keys = [_make_key(tokens, words.device) for tokens in utterances]
    return cache.fetch(keys, encode).unflatten(1, (encoder.views, -1)).to(words.device)


def _read_replies(reader: Reader, cache: VectorCache, replies: Sequence[Reply]) -> Tensor:
    """Return what ``Reader.read`` does."""

    def read(flags: list[bool]) -> Tensor:
        return reader.read([reply for reply, is_new in zip(replies, flags, strict=True) if is_new])

    keys, device = [], reader.mean.device
    for reply in replies:
        first, _, _ = next(find_windows(reply.start, reply.end, reader.settings["window_tokens"]))
        keys.append(_make_key(np.array([*reply[1:], *reply.script.tokens[first : reply.end]]), device))
    return cache.fetch(keys, read).unflatten(1, (STATE_VIEWS, -1)).to(device)


def _open_cache(usage: tuple[object, ...], views: int) -> AbstractContextManager[VectorCache]:
    """Open the cache, among Hugging Face's cached assets, of a frozen model that is used in one way."""
    folder = cached_assets_path("dicoh", "utterance-vectors", f"layout-{LAYOUT}")
    return closing(VectorCache(folder / f"{sha256(repr(usage).encode()).hexdigest()[:16]}-{views}.sqlite"))


@contextmanager
def cache_vectors(model: DiCohForCoherence) -> Iterator[None]:
    """Take the vectors of frozen models from the cache within the block. A model with word vectors is left alone."""
    encoder, reader, config = model.encoder, model.reader, model.config
    with ExitStack() as stack:
        if isinstance(encoder, SentenceEncoder):
            usage: tuple[object, ...] = (config.encoder_sha256, config.pooling, config.opening_token_ids)
            encoder.cache = partial(_encode_utterances, encoder, stack.enter_context(_open_cache(usage, encoder.views)))
            stack.callback(setattr, encoder, "cache", None)
        if reader:
            usage = tuple(reader.settings[name] for name in ("sha256", "window_tokens", "opening_token_id"))
            reader.cache = partial(_read_replies, reader, stack.enter_context(_open_cache(usage, STATE_VIEWS)))
            stack.callback(setattr, reader, "cache", None)
        yield
