"""The encoder that reads subwords: a frozen pretrained sentence encoder, and one trained layer."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, normalize

from .configuration_dicoh import DiCohConfig
from .encoder import COSINE_SCALE, Encoder, Utterances
from .folder import ENCODER_FOLDER, Files
from .frozen_encoder import EncoderError, FrozenEncoder, bundle, load_encoder, load_tokenizer
from .layers import Dense, join_in_order
from .packing import PackedDialogues, flatten, offsets_in, pad, starts_of, sum_within

PIECE_TOKENS = 126  # With its two marks, the length that sentence encoders are trained on.
CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 1024, 16384
# The sentence vector; and from the middle layer, where form is still visible, the mean, first and last states.
VIEWS = 4
BUNDLED = f"./{ENCODER_FOLDER}"  # How a saved config names an encoder that lies in the checkpoint's folder.
LOOSE_SPACE = re.compile(r" (?=[.,!?;:)])|(?<=\() |(?<=\w) (?=' \w)|(?<=\w ') (?=\w)")


class SentenceEncoder(Encoder):
    """A frozen pretrained encoder, and one trained layer that gives its output the BiLSTM's shape."""

    has_word_vectors = False

    def __init__(self, config: DiCohConfig) -> None:
        super().__init__()
        self.config = config
        # An encoder aligns only its sentence vector across languages.
        self.views = 1 if config.multilingual else VIEWS
        self.projection = Dense(self.views * config.embedding_size, 4 * config.utterance_hidden_size)
        self.dropout = nn.Dropout(config.dropout)
        self.cache: Callable[[Tensor, Tensor], Tensor] | None = None  # Stands in for `encode` during training.
        self._loaded_revision: str | None = None

    @staticmethod
    def fits(settings: Any) -> bool:
        return bool(settings.sentence_encoder)

    @property
    def name(self) -> str:
        """The pretrained encoder's Hub id, or the absolute path of its folder."""
        return str(self.config.sentence_encoder)

    def get_input_embeddings(self) -> nn.Module:
        return self.load_frozen().model.get_input_embeddings()

    def describe(self) -> str:
        if os.path.isabs(self.name):
            return f"the frozen sentence encoder in `{ENCODER_FOLDER}/`, which has a licence of its own"
        return f"the frozen sentence encoder `{self.name}`, which is fetched on first use and has a licence of its own"

    def fetch_pretrained(self) -> Path:
        return self.load_frozen().folder

    def set_source(self, folder: Path) -> None:
        if self.name == BUNDLED:
            self.config.sentence_encoder = str(folder / ENCODER_FOLDER)

    def complete_files(self, files: Files, config: Any) -> None:
        """Pin an encoder from the Hub. Copy any other into the checkpoint, as its path means nothing elsewhere."""
        if not os.path.isabs(self.name):
            config.encoder_revision = config.encoder_revision or self._loaded_revision
            return
        bundle(self.fetch_pretrained(), ENCODER_FOLDER, files)
        config.sentence_encoder = BUNDLED

    def load_frozen(self) -> FrozenEncoder:
        """Return the pretrained encoder, fetching it on first use."""
        frozen = load_encoder(self.name, self.config.encoder_revision, self.projection.weight.device)
        if frozen.digest != self.config.encoder_sha256:
            raise EncoderError(
                f"the sentence encoder {self.name} has changed since this head was trained. Train it again"
            )
        self._loaded_revision = frozen.revision
        return frozen

    def spell(self, batch: PackedDialogues) -> list[str]:
        """Return the text of each utterance, as far as its tokens tell it. Its case and spacing may be lost."""
        utterances = [tokens.tolist() for tokens in batch.words.split(batch.utterance_lengths.tolist())]
        texts = load_tokenizer(self.fetch_pretrained()).backend_tokenizer.decode_batch(utterances)
        return [LOOSE_SPACE.sub("", text) for text in texts]

    def forward(self, batch: PackedDialogues) -> Utterances:
        encode = self.cache or self.encode
        views = encode(batch.words, batch.utterance_lengths).to(self.projection.weight.dtype)
        hidden = gelu(self.projection(self.dropout(COSINE_SCALE * views.flatten(1))))
        vectors, ends = self.dropout(hidden).chunk(2, dim=1)
        return Utterances(vectors, ends, views[:, 0], None)

    def encode(self, words: Tensor, lengths: Tensor) -> Tensor:
        """Return unit vectors, ``(utterances, views, embedding)``. A long utterance is read in pieces of even size."""
        opening, closing = self.config.opening_token_ids, self.config.closing_token_ids
        prefix_tokens = max(0, len(opening) - 1)
        piece_counts = -(-lengths // (PIECE_TOKENS - prefix_tokens))
        owners = torch.repeat_interleave(piece_counts)
        sizes = (lengths[owners] + offsets_in(piece_counts)) // piece_counts[owners]
        pieces = [[*opening, *piece.tolist(), *closing] for piece in words.cpu().split(sizes.tolist())]
        views = self._read_in_batches(pieces, words.device)  # (pieces, VIEWS, embedding)

        first_pieces = starts_of(piece_counts)
        last_pieces = first_pieces + piece_counts - 1
        joined = [sum_within(views[:, :2], piece_counts), views[first_pieces, 2:3], views[last_pieces, 3:]]
        return normalize(torch.cat(joined, dim=1)[:, : self.views], dim=2)

    def _read_in_batches(self, pieces: list[list[int]], device: torch.device) -> Tensor:
        """Read the pieces longest first, so that a batch needs little padding."""
        batch_tokens = CPU_BATCH_TOKENS if device.type == "cpu" else GPU_BATCH_TOKENS
        order = sorted(range(len(pieces)), key=lambda index: -len(pieces[index]))
        parts, done = [], 0
        while done < len(order):
            count = batch_tokens // len(pieces[order[done]])
            parts.append(self._read([pieces[index] for index in order[done : done + count]], device))
            done += count
        return join_in_order(parts, [torch.tensor(order, device=device)])

    def _read(self, pieces: list[list[int]], device: torch.device) -> Tensor:
        tokens, lengths = flatten(pieces)
        lengths = lengths.to(device)
        ids = pad(tokens.to(device), lengths, self.config.pad_token_id)
        mask = torch.arange(ids.shape[1], device=device) < lengths[:, None]
        model = self.load_frozen().model
        with torch.inference_mode():
            layers = model(input_ids=ids, attention_mask=mask.long(), output_hidden_states=True).hidden_states
        top, middle = layers[-1].float(), layers[len(layers) // 2].float()
        first = middle[:, len(self.config.opening_token_ids)]
        last = middle[torch.arange(len(ids), device=device), lengths - 1 - len(self.config.closing_token_ids)]
        sentence = top[:, 0] if self.config.pooling == "cls" else (top * mask[..., None]).sum(1)
        return torch.stack([sentence, (middle * mask[..., None]).sum(1), first, last], dim=1)
