"""DiCoh as a Transformers model."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput

from .configuration_dicoh import DiCohConfig
from .packing import PackedDialogues, pack_lines, pad, sum_within
from .paper_head import INITIAL_GAMMA, LearnedLossWeights, PaperHead, act_loss, margin_loss
from .saving import CompleteFolderModel
from .sentence_encoder import SentenceEncoder
from .turn_head import TurnHead
from .utterance_encoder import UtteranceEncoder, Utterances

CODE_FILES = (
    "configuration_dicoh.py",
    "frozen_encoder.py",
    "layers.py",
    "modeling_coherence.py",
    "packing.py",
    "paper_head.py",
    "pipeline_coherence.py",
    "saving.py",
    "sentence_encoder.py",
    "turn_head.py",
    "utterance_encoder.py",
    "verdict.py",
    "word_overlap.py",
)
AUTO_MAP = {
    "AutoConfig": "configuration_dicoh.DiCohConfig",
    "AutoModel": "modeling_coherence.DiCohForCoherence",
    "AutoModelForSequenceClassification": "modeling_coherence.DiCohForCoherence",
}
CUSTOM_PIPELINES = {
    "dialogue-coherence": {
        "impl": "pipeline_coherence.DialogueCoherencePipeline",
        "pt": ["AutoModelForSequenceClassification"],
    }
}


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
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    score: Tensor | None = None
    turn_scores: Tensor | None = None
    act_logits: Tensor | None = None
    word_attention: Tensor | None = None
    utterance_attention: Tensor | None = None


class DiCohForCoherence(CompleteFolderModel):
    """Scores the coherence of dialogues, with the paper's head or the turn head.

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
        self.encoder = SentenceEncoder(config) if config.sentence_encoder else UtteranceEncoder(config)
        self.head = TurnHead(config) if config.head == "turn" else PaperHead(config)
        self.act_head = (
            nn.Linear(2 * config.utterance_hidden_size, len(config.act_labels)) if config.act_labels else None
        )
        self.loss_weights = LearnedLossWeights() if config.act_labels and config.head == "paper" else None
        self.post_init()

    def remote_code(self) -> dict[str, Any]:
        return {"auto_map": AUTO_MAP, "custom_pipelines": CUSTOM_PIPELINES}

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear | nn.LSTM | nn.LayerNorm | nn.Embedding):
            module.reset_parameters()
        elif isinstance(module, LearnedLossWeights):
            nn.init.constant_(module.gammas, INITIAL_GAMMA)
        elif isinstance(module, TurnHead):
            nn.init.zeros_(module.calibration)

    def get_input_embeddings(self) -> Any:
        if isinstance(self.encoder, SentenceEncoder):
            return self.encoder.frozen().get_input_embeddings()
        return self.encoder.word_vectors

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        act_labels: Tensor | None = None,
        return_dict: bool = True,
    ) -> DiCohOutput | tuple[Tensor, ...]:
        """Score dialogues that were tokenized with one utterance a line.

        Args:
            input_ids: ``(dialogues, tokens)``. Empty lines are no turns.
            attention_mask: ``(dialogues, tokens)``, zero at padding.
            labels: ``(pairs,)``, to compute the paper's loss. The first half of the rows holds each pair's
                dialogue ``a`` and the second half its ``b``; a label is 0 where ``a`` is the more coherent.
            act_labels: ``(dialogues, turns)``, indices into ``config.act_labels``, or -100 for none.
            return_dict: Whether to return a :class:`DiCohOutput` or a tuple.
        """
        is_word = (input_ids != self.config.newline_token_id) & (input_ids != self.config.pad_token_id)
        if attention_mask is not None:
            is_word &= attention_mask.bool()
        batch = pack_lines(input_ids, is_word)
        lengths = batch.dialogue_lengths
        packed = self.forward_packed(batch)

        fields = dict(packed)
        if (attention := packed.word_attention) is not None:
            fields["word_attention"] = attention.new_zeros(is_word.shape).masked_scatter(is_word, attention)
        for name, fill in (("turn_scores", torch.nan), ("act_logits", 0.0), ("utterance_attention", 0.0)):
            if name in fields:
                fields[name] = pad(fields[name], lengths, fill)
        if labels is not None:
            if 2 * len(labels) != len(input_ids):
                raise ValueError(f"{len(labels)} labels for {len(input_ids)} dialogues. Give one label for each pair.")
            pairs = torch.arange(len(labels), device=labels.device)[:, None]
            pairs = pairs + len(labels) * torch.stack([labels, 1 - labels], dim=1).long()
            if act_labels is not None:
                act_labels = act_labels[torch.arange(act_labels.shape[1], device=lengths.device) < lengths[:, None]]
            fields["loss"] = self.pair_loss(packed, lengths, pairs, act_labels)
        output = DiCohOutput(**fields)
        return output if return_dict else output.to_tuple()

    def forward_packed(self, batch: PackedDialogues) -> DiCohOutput:
        """Score dialogues, encoding each distinct utterance once."""
        utterances = self.encoder(batch)
        turn_scores = attention = None
        if isinstance(self.head, TurnHead):
            turn_logits = self.head(self.head.read(utterances, batch), batch)
            turn_scores = turn_logits.sigmoid()
            log_score = (
                sum_within(nn.functional.logsigmoid(turn_logits), batch.dialogue_lengths) / batch.dialogue_lengths
            )
            logits = log_score - torch.log(-torch.expm1(log_score))
        else:
            logits, attention = self.head(utterances.vectors, batch)
        return DiCohOutput(
            logits=logits[:, None],
            score=logits.sigmoid(),
            turn_scores=turn_scores,
            act_logits=self.predict_acts(utterances, batch),
            word_attention=utterances.word_attention,
            utterance_attention=attention,
        )

    def predict_acts(self, utterances: Utterances, batch: PackedDialogues) -> Tensor | None:
        """The act logits of every turn, if the model was trained with acts."""
        return None if self.act_head is None else self.act_head(utterances.vectors).index_select(0, batch.turns)

    def pair_loss(self, output: DiCohOutput, dialogue_lengths: Tensor, pairs: Tensor, acts: Tensor | None) -> Tensor:
        """The paper's loss over ``pairs`` of (original, perturbed) rows: M-DiCoh's with ``acts``, else S-DiCoh's."""
        original, perturbed = output["logits"][pairs, 0].unbind(dim=1)
        coherence = margin_loss(original, perturbed, self.config.margin).mean()
        if acts is None or self.loss_weights is None:
            return coherence
        return self.loss_weights(coherence, act_loss(output["act_logits"], acts, dialogue_lengths)[pairs].sum(1).mean())
