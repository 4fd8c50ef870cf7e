"""DiCoh as a Transformers model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput

from .configuration_dicoh import DiCohConfig
from .encoder import Encoder, Utterances
from .folder import REQUIREMENTS, REQUIREMENTS_FILE, Files
from .packing import PackedDialogues, pack_lines, pad
from .paper_head import INITIAL_GAMMA, LearnedLossWeights, PaperHead, act_loss, margin_loss
from .reader import Reader
from .saving import CompleteFolderModel, list_code_files
from .sentence_encoder import SentenceEncoder
from .turn_head import TurnHead
from .utterance_encoder import UtteranceEncoder

# isort: split
# From a local folder, Transformers 4 copies only the modules that this one imports itself.
from .failure_signals import FailureSignals  # noqa: F401
from .form_signals import FormSignals  # noqa: F401
from .frozen_encoder import load_encoder  # noqa: F401
from .language_model import Reply  # noqa: F401
from .layers import Dense  # noqa: F401
from .licence import choose_licence  # noqa: F401
from .messages import Turn  # noqa: F401
from .plain_card import add_tags  # noqa: F401
from .tokenizer_files import CHAT_TEMPLATE  # noqa: F401
from .uploading import commit_files  # noqa: F401
from .word_overlap import rarity  # noqa: F401

ENCODERS: list[type[Encoder]] = [SentenceEncoder, UtteranceEncoder]  # The first that fits a config is taken.
HEADS = {"paper": PaperHead, "turn": TurnHead}
CODE_FILES = list_code_files(__file__, "pipeline_coherence.py", "result.py", "speaker_labels.py", "handler.py")
AUTO_MAP = {
    "AutoConfig": "configuration_dicoh.DiCohConfig",
    "AutoModel": "modeling_coherence.DiCohForCoherence",
    "AutoModelForSequenceClassification": "modeling_coherence.DiCohForCoherence",
}
# The fields of the output that have an entry for each turn, and what pads them.
TURN_FIELDS = {"turn_scores": torch.nan, "act_logits": 0.0, "utterance_attention": 0.0, "reason_logits": 0.0}
CUSTOM_PIPELINES = {
    "dialogue-coherence": {
        "impl": "pipeline_coherence.DialogueCoherencePipeline",
        "pt": ["AutoModelForSequenceClassification"],
    }
}


def choose_encoder(settings: Any) -> type[Encoder]:
    """Return the kind of encoder that a config, or the ``model`` of a recipe, asks for."""
    return next(kind for kind in ENCODERS if kind.fits(settings))


@dataclass
class DiCohOutput(ModelOutput):
    """What the model returns. The shapes are those of ``forward``; ``forward_packed`` leaves out the padding.

    Args:
        loss: The paper's loss, when ``labels`` are given.
        logits: ``(dialogues, 1)``. Its sigmoid is ``score``. With the paper's head, this is the paper's ``s``.
        score: ``(dialogues,)``, from 0 to 1.
        turn_scores: ``(dialogues, turns)``, NaN at padding. Turn head only.
        act_logits: ``(dialogues, turns, acts)``. Absent from a model trained without acts.
        word_attention: Shaped like ``input_ids``; sums to one over each utterance. A sentence encoder gives none.
        utterance_attention: ``(dialogues, turns)``; sums to one over each dialogue. The paper's head only.
        reason_logits: ``(dialogues, turns, reasons)``. Why each reply would be a break, among ``config.reason_labels``.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    score: Tensor | None = None
    turn_scores: Tensor | None = None
    act_logits: Tensor | None = None
    word_attention: Tensor | None = None
    utterance_attention: Tensor | None = None
    reason_logits: Tensor | None = None


class DiCohForCoherence(CompleteFolderModel):
    """Scores the coherence of dialogues, with the paper's head or the turn head.

    Args:
        config: The sizes, the head and the encoder.

    Example:
        >>> from transformers import AutoTokenizer
        >>> from modeling_dicoh import DEFAULT_CHECKPOINT, DiCohForCoherence
        >>> tokenizer = AutoTokenizer.from_pretrained(DEFAULT_CHECKPOINT)
        >>> model = DiCohForCoherence.from_pretrained(DEFAULT_CHECKPOINT)
        >>> model(**tokenizer("Is it far?\\nAbout ten minutes on foot.", return_tensors="pt")).turn_scores.shape
        torch.Size([1, 2])
    """

    config_class = DiCohConfig
    config: DiCohConfig
    base_model_prefix = "dicoh"
    code_files = CODE_FILES

    def __init__(self, config: DiCohConfig) -> None:
        super().__init__(config)
        self.encoder = choose_encoder(config)(config)
        self.head = HEADS[config.head](config)
        self.reader = Reader(config) if config.language_model else None
        self.act_head: nn.Linear | None = None
        self.loss_weights: LearnedLossWeights | None = None
        if config.act_labels:
            self.act_head = nn.Linear(2 * config.utterance_hidden_size, len(config.act_labels))
            if not config.has_turn_scores:
                self.loss_weights = LearnedLossWeights()
        self.post_init()

    def remote_code(self) -> dict[str, Any]:
        return {"auto_map": AUTO_MAP, "custom_pipelines": CUSTOM_PIPELINES}

    def set_source(self, folder: Path) -> None:
        super().set_source(folder)
        self.encoder.set_source(folder.absolute())
        if self.reader:
            self.reader.set_source(folder.absolute())

    def _complete_files(self, files: Files, config: Any) -> None:
        files[REQUIREMENTS_FILE] = REQUIREMENTS
        self.encoder.complete_files(files, config)
        if self.reader:
            self.reader.complete_files(files, config)

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear | nn.LSTM | nn.LayerNorm | nn.Embedding):
            module.reset_parameters()
        elif isinstance(module, LearnedLossWeights):
            nn.init.constant_(module.gammas, INITIAL_GAMMA)
        elif isinstance(module, TurnHead):
            nn.init.zeros_(module.calibration)

    def get_input_embeddings(self) -> Any:
        return self.encoder.get_input_embeddings()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        act_labels: Tensor | None = None,
        return_dict: bool = True,
        speaker_ids: Tensor | None = None,
        texts: Sequence[str] | None = None,
    ) -> DiCohOutput | tuple[Tensor, ...]:
        """Score dialogues that were tokenized with one utterance a line.

        Args:
            input_ids: ``(dialogues, tokens)``. Empty lines are no turns.
            attention_mask: ``(dialogues, tokens)``, zero at padding.
            labels: ``(pairs,)``, to compute the paper's loss. The first half of the rows holds each pair's
                dialogue ``a`` and the second half its ``b``; a label is 0 where ``a`` is the more coherent.
            act_labels: ``(dialogues, turns)``, indices into ``config.act_labels``, or -100 for none.
            return_dict: Whether to return a :class:`DiCohOutput` or a tuple.
            speaker_ids: ``(dialogues, tokens)``, the number of each token's speaker, from 1. Without them, or at 0,
                two speakers take turns. A line of -1 is no turn: it is what tools returned before the next line.
            texts: For a model with a reader, every line that holds words as it was written, row after row. Without
                them, its language model reads what the tokens spell.
        """
        is_word = (input_ids != self.config.newline_token_id) & (input_ids != self.config.pad_token_id)
        if attention_mask is not None:
            is_word &= attention_mask.bool()
        batch = pack_lines(input_ids, is_word, speaker_ids)
        if texts is not None and len(texts) != len(batch.utterance_lengths):
            raise ValueError(f"{len(texts)} texts for {len(batch.utterance_lengths)} lines. Give one for each line.")
        lengths = batch.dialogue_lengths
        packed = self.forward_packed(batch._replace(texts=texts))

        fields = dict(packed)
        if (attention := packed.word_attention) is not None:
            fields["word_attention"] = attention.new_zeros(is_word.shape).masked_scatter(is_word, attention)
        for name, fill in TURN_FIELDS.items():
            if name in fields:
                fields[name] = pad(fields[name], lengths, fill)
        if labels is not None:
            fields["loss"] = self._compute_loss(packed, lengths, labels, act_labels)
        output = DiCohOutput(**fields)
        return output if return_dict else output.to_tuple()

    def _compute_loss(self, output: DiCohOutput, lengths: Tensor, labels: Tensor, acts: Tensor | None) -> Tensor:
        if 2 * len(labels) != len(lengths):
            raise ValueError(f"{len(labels)} labels for {len(lengths)} dialogues. Give one label for each pair.")
        rows_of_a = torch.arange(len(labels), device=labels.device)[:, None]
        pairs = rows_of_a + len(labels) * torch.stack([labels, 1 - labels], dim=1).long()  # (original, perturbed)
        if acts is not None:
            acts = acts[torch.arange(acts.shape[1], device=lengths.device) < lengths[:, None]]
        return self.pair_loss(output, lengths, pairs, acts)

    def forward_packed(self, batch: PackedDialogues) -> DiCohOutput:
        """Score a ``batch`` that ``packing.pack`` made, encoding each distinct utterance once."""
        utterances = self.encoder(batch)
        if self.reader:
            if batch.texts is None:
                batch = batch._replace(texts=cast(SentenceEncoder, self.encoder).spell(batch))
            fields = self.head(utterances, batch, self.reader.judge_every_turn(batch))
        else:
            fields = self.head(utterances, batch)
        return DiCohOutput(
            **fields,
            score=fields["logits"][:, 0].sigmoid(),
            act_logits=self.predict_acts(utterances, batch),
            word_attention=utterances.word_attention,
        )

    def predict_acts(self, utterances: Utterances, batch: PackedDialogues) -> Tensor | None:
        """Return the act logits of each turn in ``batch`` from its encoded ``utterances``, if the model has acts."""
        if self.act_head is None:
            return None
        return self.act_head(utterances.vectors).index_select(0, batch.turns)

    def pair_loss(self, output: DiCohOutput, dialogue_lengths: Tensor, pairs: Tensor, acts: Tensor | None) -> Tensor:
        """Return M-DiCoh's loss or, without ``acts``, S-DiCoh's.

        Args:
            output: What :meth:`forward_packed` returned.
            dialogue_lengths: ``(dialogues,)``, each one's number of turns.
            pairs: ``(pairs, 2)``, the rows of each original and of its perturbation.
            acts: ``(turns,)``, the act of each turn, or -100 for none.
        """
        original, perturbed = output["logits"][pairs, 0].unbind(dim=1)
        coherence = margin_loss(original, perturbed, self.config.margin).mean()
        if acts is None or self.loss_weights is None:
            return coherence
        return self.loss_weights(coherence, act_loss(output["act_logits"], acts, dialogue_lengths)[pairs].sum(1).mean())
