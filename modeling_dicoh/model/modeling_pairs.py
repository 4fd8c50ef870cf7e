"""The weighting model and the Dual Encoder of Lison and Bibauw (2017)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, embedding
from transformers.utils import ModelOutput

from .configuration_pairs import DualEncoderConfig, PairConfig, WeightingConfig
from .layers import group_by_length, join_in_order, run_lstm
from .saving import CompleteFolderModel


@dataclass
class PairOutput(ModelOutput):
    """
    Args:
        loss: The mean of each pair's binary cross-entropy times its weight, when ``labels`` are given.
        logits: ``(pairs,)``. Its sigmoid is the pair's weight, or the probability that the response is the true one.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None


class TextEncoder(nn.Module):
    """One embedding layer and one recurrent layer, for both context and response."""

    def __init__(self, config: PairConfig) -> None:
        super().__init__()
        self.config = config
        self.word_vectors = nn.Embedding(config.vocab_size, config.embedding_size)
        self.projection = (
            nn.Linear(config.embedding_size, config.projection_size) if config.projection_size else nn.Identity()
        )
        cell = nn.GRU if config.cell == "gru" else nn.LSTM
        self.recurrent = cell(config.projection_size or config.embedding_size, config.hidden_size)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, input_ids: Tensor) -> Tensor:
        is_word = input_ids != self.config.pad_token_id
        if not is_word.any(dim=1).all():
            raise ValueError("a context or a response holds no words.")
        distinct, words = torch.unique(input_ids[is_word], return_inverse=True)
        table = self.projection(self.word_vectors(distinct))
        groups = list(group_by_length(is_word.sum(dim=1)))
        vectors = []
        for group in groups:
            states = run_lstm(self.recurrent, embedding(words[group.positions], table))  # (steps, texts, hidden)
            if self.config.pooling == "max":
                vectors.append(states.masked_fill(~group.mask[..., None], -torch.inf).max(dim=0).values)
            else:
                vectors.append(states[group.lengths - 1, torch.arange(len(group.lengths), device=states.device)])
        return self.dropout(join_in_order(vectors, [group.members for group in groups]).float())  # (texts, hidden)


class PairModel(CompleteFolderModel):
    config: PairConfig
    base_model_prefix = "dicoh"
    main_input_name = "context_ids"
    code_files = (
        "configuration_dicoh.py",
        "configuration_pairs.py",
        "layers.py",
        "modeling_pairs.py",
        "packing.py",
        "saving.py",
    )

    def __init__(self, config: PairConfig) -> None:
        super().__init__(config)
        self.encoder = TextEncoder(config)

    def remote_code(self) -> dict[str, Any]:
        config, model = type(self.config).__name__, type(self).__name__
        return {"auto_map": {"AutoConfig": f"configuration_pairs.{config}", "AutoModel": f"modeling_pairs.{model}"}}

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear | nn.RNNBase | nn.Embedding):
            module.reset_parameters()

    def get_input_embeddings(self) -> nn.Embedding:
        return self.encoder.word_vectors

    def match(self, contexts: Tensor, responses: Tensor, features: Tensor | None = None) -> Tensor:
        """The logit of each pair, from the encoder's vectors."""
        raise NotImplementedError

    def forward(
        self,
        context_ids: Tensor,
        response_ids: Tensor,
        features: Tensor | None = None,
        labels: Tensor | None = None,
        weights: Tensor | None = None,
    ) -> PairOutput:
        """Judge pairs.

        Args:
            context_ids: ``(pairs, tokens)``, padded, with a newline between utterances.
            response_ids: ``(pairs, tokens)``, likewise.
            features: ``(pairs, len(config.features))``: log(1 + seconds of pause), and 1 for a leading dash.
            labels: ``(pairs,)``, 1 for a high-quality pair or a true response.
            weights: ``(pairs,)``, each pair's weight in the loss.
        """
        logits = self.match(self.encoder(context_ids), self.encoder(response_ids), features)
        loss = None if labels is None else binary_cross_entropy_with_logits(logits, labels.float(), weights)
        return PairOutput(loss=loss, logits=logits)


class WeightingModel(PairModel):
    """Tells how much a pair looks like the high-quality ones: a dense layer over both vectors and the features."""

    config_class = WeightingConfig

    def __init__(self, config: WeightingConfig) -> None:
        super().__init__(config)
        self.dense = nn.Sequential(
            nn.Linear(2 * config.hidden_size + len(config.features), config.hidden_size),
            nn.ReLU(),
            nn.Linear(config.hidden_size, 1),
        )
        self.post_init()

    def match(self, contexts: Tensor, responses: Tensor, features: Tensor | None = None) -> Tensor:
        if self.config.features and features is None:
            raise ValueError(f"this model needs features: {', '.join(self.config.features)}.")
        parts = [contexts, responses] if features is None else [contexts, responses, features]
        return self.dense(torch.cat(parts, dim=-1))[..., 0].float()


class DualEncoder(PairModel):
    """Retrieves responses: the dot product of a response's vector with the one that its context predicts."""

    config_class = DualEncoderConfig

    def __init__(self, config: DualEncoderConfig) -> None:
        super().__init__(config)
        self.prediction = nn.Linear(config.hidden_size, config.hidden_size)
        self.post_init()

    def match(self, contexts: Tensor, responses: Tensor, features: Tensor | None = None) -> Tensor:
        # The context's own vector is part of the prediction, so that training starts from "like answers like".
        return ((contexts + self.prediction(contexts)) * responses).sum(dim=-1).float()
