"""From a sentence encoder's tokens to utterance vectors."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, normalize
from transformers import PreTrainedModel

from .configuration_dicoh import DiCohConfig
from .frozen_encoder import EncoderError, load_encoder
from .layers import Dense, join_in_order
from .packing import PackedDialogues, flatten, offsets_in, pad, starts_of, sum_within
from .utterance_encoder import COSINE_SCALE, Utterances

PIECE_TOKENS = 126  # With its two marks, the length that sentence encoders are trained on.
CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 1024, 16384
# The sentence vector; and from the middle layer, where form is still visible, the mean, first and last states.
VIEWS = 4


class SentenceEncoder(nn.Module):
    """A frozen pretrained encoder, and one trained layer that gives its output the BiLSTM's shape."""

    def __init__(self, config: DiCohConfig) -> None:
        super().__init__()
        self.config = config
        # An encoder aligns only its sentence vector across languages.
        self.views = 1 if config.multilingual else VIEWS
        self.projection = Dense(self.views * config.embedding_size, 4 * config.utterance_hidden_size)
        self.dropout = nn.Dropout(config.dropout)
        self.cache: Callable[[Tensor, Tensor], Tensor] | None = None  # Stands in for `encode` during training.

    def forward(self, batch: PackedDialogues) -> Utterances:
        views = (self.cache or self.encode)(batch.words, batch.utterance_lengths).to(self.projection.weight.dtype)
        hidden = gelu(self.projection(self.dropout(COSINE_SCALE * views.flatten(1))))
        vectors, ends = self.dropout(hidden).chunk(2, dim=1)
        return Utterances(vectors, ends, views[:, 0], None)

    def frozen(self) -> PreTrainedModel:
        name = self.config.sentence_encoder
        encoder, digest = load_encoder(name, self.projection.weight.device)
        if digest != self.config.encoder_sha256:
            raise EncoderError(f"the sentence encoder {name} has changed since this head was trained. Train it again")
        return encoder

    def encode(self, words: Tensor, lengths: Tensor) -> Tensor:
        """Unit vectors, ``(utterances, views, embedding)``. A long utterance is read in pieces of even size."""
        counts = -(-lengths // PIECE_TOKENS)
        owners = torch.repeat_interleave(counts)
        sizes = (lengths[owners] + offsets_in(counts)) // counts[owners]
        opening, closing = self.config.opening_token_ids, self.config.closing_token_ids
        pieces = [[*opening, *piece.tolist(), *closing] for piece in words.cpu().split(sizes.tolist())]

        waiting = sorted(range(len(pieces)), key=lambda index: -len(pieces[index]))
        order, parts, done = torch.tensor(waiting, device=words.device), [], 0
        while done < len(waiting):
            count = (CPU_BATCH_TOKENS if words.is_cpu else GPU_BATCH_TOKENS) // len(pieces[waiting[done]])
            parts.append(self._read([pieces[index] for index in waiting[done : done + count]], words.device))
            done += count
        views = join_in_order(parts, [order])  # (pieces, VIEWS, embedding)
        firsts = starts_of(counts)
        joined = [sum_within(views[:, :2], counts), views[firsts, 2:3], views[firsts + counts - 1, 3:]]
        return normalize(torch.cat(joined, dim=1)[:, : self.views], dim=2)

    def _read(self, pieces: list[list[int]], device: torch.device) -> Tensor:
        tokens, lengths = (own.to(device) for own in flatten(pieces))
        ids = pad(tokens, lengths, self.config.pad_token_id)
        mask = torch.arange(ids.shape[1], device=device) < lengths[:, None]
        encoder = self.frozen()
        with torch.inference_mode():
            layers = encoder(input_ids=ids, attention_mask=mask.long(), output_hidden_states=True).hidden_states
        top, middle = layers[-1].float(), layers[len(layers) // 2].float()
        first = middle[:, len(self.config.opening_token_ids)]
        last = middle[torch.arange(len(ids), device=device), lengths - 1 - len(self.config.closing_token_ids)]
        return torch.stack([(top * mask[..., None]).sum(1), (middle * mask[..., None]).sum(1), first, last], dim=1)
