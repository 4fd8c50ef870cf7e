"""The settings of a DiCoh model, as stored in ``config.json``."""

from collections.abc import Mapping, Sequence
from typing import Any

from transformers import PretrainedConfig  # Transformers 4 has only this spelling.

FORMAT_VERSION = 3
POOLINGS = ("mean", "cls")
HEADS = ("paper", "turn")
UNFITTED_THRESHOLD = 0.1  # For a checkpoint that stores none.


def check_format_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"the checkpoint has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade dicoh."
        )


def choose_format_version(config: PretrainedConfig) -> int:
    """Return the oldest version that can hold a model, so that as many releases as possible open it."""
    return 3 if getattr(config, "pooling", None) == "cls" or getattr(config, "language_model", None) else 2


class DiCohConfig(PretrainedConfig):
    """Settings of :class:`DiCohForCoherence`. The defaults are the paper's, without act prediction.

    Args:
        vocab_size: Rows of the word-vector table, most frequent word first.
        embedding_size: Width of a word vector.
        utterance_hidden_size: Width of each direction of the utterance BiLSTM.
        dialogue_hidden_size: Width of each direction of the dialogue LSTM.
        head: ``"paper"`` gives a dialogue one score; ``"turn"`` judges each utterance against those before it.
        projection_size: Word vectors are projected to this width first. ``None`` reads them as they are.
        turn_hidden_size: Width of the turn head's dense layers.
        act_labels: Names of the dialogue acts. Empty for a model trained without them, which predicts none.
        dropout: Dropout on the utterance vectors, and inside the turn head.
        margin: Margin of the paper's coherence loss.
        pad_token_id, unk_token_id, newline_token_id: The tokens for padding, an unknown word and an utterance's end.
        sentence_encoder: The Hub id or folder of a frozen encoder to use in place of word vectors and the BiLSTM.
            ``embedding_size`` is then its width, and ``vocab_size`` that of its tokenizer.
        multilingual: Read only the encoder's sentence vector, and nothing that is tied to one language's words.
        encoder_sha256: Tells the encoder that the head was trained on from any other.
        opening_token_ids, closing_token_ids: The marks that the encoder expects around a text, and any prefix.
        commonest_token_id: Where the vocabulary's words begin, most frequent first.
        format_version: Layout of the checkpoint on disk.
        encoder_revision: The commit of the encoder on the Hub that the head was trained on.
        credits: The ``title``, ``authors`` and ``licence`` of each corpus that the weights were trained on.
        edge_words: The BiLSTM reads only this many tokens at each end of a long turn. ``None`` reads them all.
        mark_ids: The token ids of punctuation and template markers, by kind. With them, the turn head has the
            failure signals: it measures loops, cuts and repeats, and reads speakers and tool results.
        reason_labels: The reasons that the turn head can give for a break. Empty for a head that gives none.
        threshold: A reply that scores below this is a break. Training fits it.
        pooling: Whether the encoder's sentence vector is the ``"mean"`` of its states or the first, ``"cls"``.
        language_model: The frozen causal model of the reader, if there is one: its ``name``, ``revision``, ``sha256``
            and ``width``, the number of ``layers`` that are run, its ``window_tokens`` and ``opening_token_id``.
        reader_share: The reader's share of each reply's logit. The rest is the turn head's.

    Example:
        >>> DiCohConfig(vocab_size=1000, act_labels=["inform", "question"]).head
        'paper'
    """

    model_type = "dicoh"

    def __init__(
        self,
        vocab_size: int = 3,
        embedding_size: int = 300,
        utterance_hidden_size: int = 128,
        dialogue_hidden_size: int = 256,
        head: str = "paper",
        projection_size: int | None = None,
        turn_hidden_size: int = 256,
        act_labels: Sequence[str] = (),
        dropout: float = 0.1,
        margin: float = 1.0,
        pad_token_id: int = 0,
        unk_token_id: int = 1,
        newline_token_id: int = 2,
        sentence_encoder: str | None = None,
        multilingual: bool = False,
        encoder_sha256: str | None = None,
        opening_token_ids: Sequence[int] = (),
        closing_token_ids: Sequence[int] = (),
        commonest_token_id: int = 0,
        format_version: int = FORMAT_VERSION,
        encoder_revision: str | None = None,
        credits: Sequence[Mapping[str, Any]] | None = None,
        edge_words: int | None = None,
        mark_ids: Mapping[str, Sequence[Sequence[int]]] | None = None,
        reason_labels: Sequence[str] = (),
        threshold: float = UNFITTED_THRESHOLD,
        pooling: str = "mean",
        language_model: Mapping[str, Any] | None = None,
        reader_share: float = 0.7,
        **kwargs: Any,
    ) -> None:
        check_format_version(format_version)
        if head not in HEADS:
            raise ValueError(f"head is {head!r}. Use one of: {', '.join(HEADS)}.")
        if pooling not in POOLINGS:
            raise ValueError(f"pooling is {pooling!r}. Use one of: {', '.join(POOLINGS)}.")
        if not 0 <= threshold <= 1:
            raise ValueError(f"threshold is {threshold!r}. Use a number from 0 to 1.")
        if language_model and not (sentence_encoder and mark_ids is not None):
            raise ValueError("a language_model needs a sentence_encoder and the failure signals.")
        self.vocab_size = vocab_size
        self.embedding_size = embedding_size
        self.utterance_hidden_size = utterance_hidden_size
        self.dialogue_hidden_size = dialogue_hidden_size
        self.head = head
        self.projection_size = projection_size
        self.turn_hidden_size = turn_hidden_size
        self.act_labels = list(act_labels)
        self.dropout = dropout
        self.margin = margin
        self.unk_token_id = unk_token_id
        self.newline_token_id = newline_token_id
        self.sentence_encoder = sentence_encoder
        self.multilingual = multilingual
        self.encoder_sha256 = encoder_sha256
        self.opening_token_ids = list(opening_token_ids)
        self.closing_token_ids = list(closing_token_ids)
        self.commonest_token_id = commonest_token_id
        self.format_version = format_version
        self.encoder_revision = encoder_revision
        self.credits = credits
        self.edge_words = edge_words
        self.mark_ids = mark_ids
        self.reason_labels = list(reason_labels)
        self.threshold = threshold
        self.pooling = pooling
        self.language_model = dict(language_model) if language_model else None
        self.reader_share = reader_share
        # One label makes the stock text-classification pipeline apply a sigmoid.
        kwargs.setdefault("id2label", {0: "coherent"})
        kwargs.setdefault("label2id", {"coherent": 0})
        if __name__.startswith("modeling_dicoh."):
            # The installed package registers its own pipeline, and `pipeline()` would insist on the remote one.
            kwargs.pop("custom_pipelines", None)
        super().__init__(**kwargs)
        self.pad_token_id = pad_token_id  # Last, because Transformers 4 resets it.

    @property
    def has_turn_scores(self) -> bool:
        """Whether the head scores each turn, and not only the whole dialogue."""
        return self.head == "turn"

    @property
    def has_signals(self) -> bool:
        """Whether the head has the failure signals, and so reads speakers and tool results."""
        return self.mark_ids is not None
