"""The encoder that reads words: frozen word vectors and a BiLSTM."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize

from .configuration_dicoh import DiCohConfig
from .encoder import Encoder, Utterances
from .layers import AttentiveBiLSTM, Dense, Pooled
from .packing import PackedDialogues, offsets_in, starts_of
from .word_overlap import rarity

TOPIC_HALF_WEIGHT_RANK = 500.0


class UtteranceEncoder(Encoder):
    """Frozen word vectors, an optional projection, and a BiLSTM pooled by attention."""

    has_word_vectors = True

    def __init__(self, config: DiCohConfig) -> None:
        super().__init__()
        self.edge_words = config.edge_words
        self.word_vectors = nn.Embedding(config.vocab_size, config.embedding_size).requires_grad_(False)
        self.projection: nn.Module = nn.Identity()
        if config.projection_size:
            inner_size = 4 * config.projection_size
            self.projection = nn.Sequential(
                Dense(config.embedding_size, inner_size),
                nn.GELU(),
                Dense(inner_size, config.projection_size),
                nn.LayerNorm(config.projection_size),
            )
        self.bilstm = AttentiveBiLSTM(config.projection_size or config.embedding_size, config.utterance_hidden_size)
        self.dropout = nn.Dropout(config.dropout)

    @staticmethod
    def fits(settings: Any) -> bool:
        return not settings.sentence_encoder

    def get_input_embeddings(self) -> nn.Module:
        return self.word_vectors

    def describe(self) -> str:
        return f"{self.word_vectors.num_embeddings:,} frozen word vectors"

    def forward(self, batch: PackedDialogues) -> Utterances:
        pooled = self._read_edges(batch.words, batch.utterance_lengths)
        vectors = self.word_vectors.weight.detach()
        weights = rarity(batch.words, TOPIC_HALF_WEIGHT_RANK).to(vectors.dtype)
        starts = starts_of(batch.utterance_lengths)
        means = normalize(embedding_bag(batch.words, vectors, starts, mode="sum", per_sample_weights=weights))
        return Utterances(self.dropout(pooled.vectors), self.dropout(pooled.ends), means, pooled.attention)

    def _read_edges(self, words: Tensor, lengths: Tensor) -> Pooled:
        """Run the BiLSTM on the two ends of each utterance, which show its form. The middle gets no attention."""
        if self.edge_words is None or len(words) <= 2 * self.edge_words:
            return self._read(words, lengths)
        offsets = offsets_in(lengths)
        is_edge = (offsets < self.edge_words) | (lengths.repeat_interleave(lengths) - offsets <= self.edge_words)
        pooled = self._read(words[is_edge], lengths.clamp(max=2 * self.edge_words))
        attention = pooled.attention.new_zeros(len(words)).masked_scatter(is_edge, pooled.attention)
        return pooled._replace(attention=attention)

    def _read(self, words: Tensor, lengths: Tensor) -> Pooled:
        distinct, items = torch.unique(words, return_inverse=True)
        # Detached, because `from_pretrained` turns `requires_grad` back on.
        table = self.projection(self.word_vectors(distinct).detach())
        return self.bilstm(table, items, lengths)
