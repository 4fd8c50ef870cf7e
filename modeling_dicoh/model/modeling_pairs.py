"""The weighting model and the Dual Encoder of Lison and Bibauw (2017).

Both judge an exchange: a context and its response. The paper calls that a pair, and so do the names of the classes.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, embedding
from transformers.utils import ModelOutput

from .configuration_pairs import DualEncoderConfig, PairConfig, WeightingConfig
from .layers import group_by_length, join_in_order, run_lstm
from .saving import CompleteFolderModel, list_code_files

# isort: split
# From a local folder, Transformers 4 copies only the modules that this one imports itself.
from .configuration_dicoh import FORMAT_VERSION  # noqa: F401
from .folder import Files  # noqa: F401
from .licence import choose_licence  # noqa: F401
from .messages import Turn  # noqa: F401
from .packing import pack  # noqa: F401
from .plain_card import add_tags  # noqa: F401
from .tokenizer_files import CHAT_TEMPLATE  # noqa: F401
from .uploading import commit_files  # noqa: F401


@dataclass
class PairOutput(ModelOutput):
    """What the weighting model and the Dual Encoder return.

    Args:
        loss: The mean of each exchange's binary cross-entropy times its weight, when ``labels`` are given.
        logits: ``(exchanges,)``. Its sigmoid is the exchange's weight, or the probability that the response is true.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None


class TextEncoder(nn.Module):
    """One embedding layer and one recurrent layer, for both context and response."""

    def __init__(self, config: PairConfig) -> None:
        super().__init__()
        self.config = config
        self.word_vectors = nn.Embedding(config.vocab_size, config.embedding_size)
        self.projection: nn.Module = nn.Identity()
        if config.projection_size:
            self.projection = nn.Linear(config.embedding_size, config.projection_size)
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
    """What the two models share: one encoder for both sides of an exchange."""

    config: PairConfig
    base_model_prefix = "dicoh"
    main_input_name = "context_ids"
    code_files = list_code_files(__file__)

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
        """Return the logit of each exchange.

        Args:
            contexts, responses: ``(exchanges, hidden)``, the encoder's vectors.
            features: As for :meth:`forward`.
        """
        raise NotImplementedError

    def forward(
        self,
        context_ids: Tensor,
        response_ids: Tensor,
        features: Tensor | None = None,
        labels: Tensor | None = None,
        weights: Tensor | None = None,
    ) -> PairOutput:
        """Judge exchanges.

        Args:
            context_ids: ``(exchanges, tokens)``, padded, with a newline between utterances.
            response_ids: ``(exchanges, tokens)``, likewise.
            features: ``(exchanges, len(config.features))``: log(1 + seconds of pause), and 1 for a leading dash.
            labels: ``(exchanges,)``, 1 for a high-quality exchange or a true response.
            weights: ``(exchanges,)``, each exchange's weight in the loss.
        """
        logits = self.match(self.encoder(context_ids), self.encoder(response_ids), features)
        if labels is None:
            return PairOutput(logits=logits)
        return PairOutput(loss=binary_cross_entropy_with_logits(logits, labels.float(), weights), logits=logits)


class WeightingModel(PairModel):
    """Tells how much an exchange looks like the high-quality ones: a dense layer over both vectors and the features.

    Args:
        config: A :class:`WeightingConfig`.
    """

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
    """Retrieves responses: the dot product of a response's vector with the one that its context predicts.

    Args:
        config: A :class:`DualEncoderConfig`.
    """

    config_class = DualEncoderConfig

    def __init__(self, config: DualEncoderConfig) -> None:
        super().__init__(config)
        self.prediction = nn.Linear(config.hidden_size, config.hidden_size)
        self.post_init()

    def match(self, contexts: Tensor, responses: Tensor, features: Tensor | None = None) -> Tensor:
        # The context's own vector is part of the prediction, so that training starts from "like answers like".
        return ((contexts + self.prediction(contexts)) * responses).sum(dim=-1).float()
