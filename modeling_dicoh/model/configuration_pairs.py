"""The settings of the two models of Lison and Bibauw (2017), which judge an exchange: a context and its response."""

from collections.abc import Mapping, Sequence
from typing import Any

from transformers import PretrainedConfig  # Transformers 4 has only this spelling.

from .configuration_dicoh import FORMAT_VERSION, check_format_version

CELLS = ("gru", "lstm")
POOLINGS = ("last", "max")
FEATURES = ("pause", "dash")


class PairConfig(PretrainedConfig):
    """What the weighting model and the Dual Encoder share. The defaults are the paper's.

    Args:
        vocab_size: Rows of the word-vector table.
        embedding_size: Width of a word vector.
        projection_size: Word vectors are projected to this width first. ``None`` reads them as they are.
        cell: ``"gru"`` or ``"lstm"``.
        hidden_size: Width of the recurrent layer.
        pooling: A text is its ``"last"`` state, or the ``"max"`` of its states.
        dropout: Dropout on the vectors of context and response.
        features: Which of ``"pause"`` and ``"dash"`` the weighting model reads besides the words.
        entity_tags: Whether named entities are replaced with tags before the text is tokenized.
        context_tokens: The model reads this many of a context's last tokens.
        response_tokens: The model reads this many of a response's first tokens.
        pad_token_id, unk_token_id, newline_token_id: The tokens for padding, an unknown word and an utterance's end.
        format_version: Layout of the checkpoint on disk.
        credits: The ``title``, ``authors`` and ``licence`` of each corpus that the weights were trained on.
    """

    def __init__(
        self,
        vocab_size: int = 25_000,
        embedding_size: int = 300,
        projection_size: int | None = None,
        cell: str = "gru",
        hidden_size: int = 400,
        pooling: str = "last",
        dropout: float = 0.2,
        features: Sequence[str] = (),
        entity_tags: bool = True,
        context_tokens: int = 60,
        response_tokens: int = 30,
        pad_token_id: int = 0,
        unk_token_id: int = 1,
        newline_token_id: int = 2,
        format_version: int = FORMAT_VERSION,
        credits: Sequence[Mapping[str, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        check_format_version(format_version)
        for name, given, known in (
            ("cell", [cell], CELLS),
            ("pooling", [pooling], POOLINGS),
            ("features", features, FEATURES),
        ):
            if unknown := set(given) - set(known):
                raise ValueError(f"{name} has {unknown.pop()!r}. Use: {', '.join(known)}.")
        self.vocab_size = vocab_size
        self.embedding_size = embedding_size
        self.projection_size = projection_size
        self.cell = cell
        self.hidden_size = hidden_size
        self.pooling = pooling
        self.dropout = dropout
        self.features = list(features)
        self.entity_tags = entity_tags
        self.context_tokens = context_tokens
        self.response_tokens = response_tokens
        self.unk_token_id = unk_token_id
        self.newline_token_id = newline_token_id
        self.format_version = format_version
        self.credits = credits
        super().__init__(**kwargs)
        self.pad_token_id = pad_token_id  # Last, because Transformers 4 resets it.


class WeightingConfig(PairConfig):
    """Settings of :class:`WeightingModel`: those of :class:`PairConfig`."""

    model_type = "dicoh-weighting"

    def __init__(self, **kwargs: Any) -> None:  # Without one, Transformers generates one that skips the base class's.
        super().__init__(**kwargs)


class DualEncoderConfig(PairConfig):
    """Settings of :class:`DualEncoder`: those of :class:`PairConfig`, but no features."""

    model_type = "dicoh-dual-encoder"

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if self.features:
            raise ValueError("only the weighting model has features.")
