"""The part of the turn head that sees how bots fail, and what excuses it: form, repeats, speakers and tool results."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, gelu

from .configuration_dicoh import DiCohConfig
from .encoder import COSINE_SCALE
from .form_signals import FORM_FEATURES, FormSignals
from .layers import Dense
from .packing import NO_TOOL_RESULT, UNNAMED, PackedDialogues, offsets_in
from .word_overlap import (
    CONTEXT_TURNS,
    EDIT_FEATURES,
    PHRASE_FEATURES,
    RECENT_TURNS,
    SOURCE_FEATURES,
    PhraseOverlap,
    WordOverlap,
)

REPLY_FEATURES = FORM_FEATURES + PHRASE_FEATURES + EDIT_FEATURES + RECENT_TURNS
TOOL_FEATURES = SOURCE_FEATURES + 3


class Evidence(NamedTuple):
    """What the signals take from a batch, read once."""

    forms: Tensor  # (utterances, FORM_FEATURES)
    phrases: PhraseOverlap
    is_same_speaker: Tensor  # (turns, CONTEXT_TURNS) whether the turn's speaker also spoke 1, 2, ... turns back
    tool_results: Tensor  # (turns,) the latest tool result so far in the dialogue, or NO_TOOL_RESULT
    follows_tool: Tensor  # (turns,) whether that came just before the turn


def gather_evidence(batch: PackedDialogues, config: DiCohConfig) -> Evidence:
    """Measure all that does not depend on which reply is imagined at which turn."""
    form = FormSignals(batch, config)
    turns = torch.arange(len(batch.turns), device=batch.turns.device)
    places = offsets_in(batch.dialogue_lengths)

    back = torch.arange(1, CONTEXT_TURNS + 1, device=turns.device)
    is_same = (back % 2 == 0).expand(len(turns), -1)  # Speakers without names take turns.
    if batch.speakers is not None:
        now, before = batch.speakers[:, None], batch.speakers[(turns[:, None] - back).clamp(min=0)]
        is_same = torch.where((now != UNNAMED) & (before != UNNAMED), now == before, is_same)

    given = torch.full_like(turns, NO_TOOL_RESULT) if batch.tool_results is None else batch.tool_results
    follows_tool = given != NO_TOOL_RESULT
    latest = torch.where(follows_tool | (places == 0), turns, 0).cummax(dim=0).values
    phrases = PhraseOverlap(batch, form.runs[3])
    return Evidence(form.measure(), phrases, is_same & (back <= places[:, None]), given[latest], follows_tool)


def describe_replies(evidence: Evidence, replies: Tensor, turns: Tensor, earlier: Tensor, edits: Tensor) -> Tensor:
    """Return each reply's form, repeats, edits and speaker at its turn: ``(replies, REPLY_FEATURES)``."""
    is_same_speaker = evidence.is_same_speaker[turns]
    phrases = evidence.phrases.features(replies, turns, earlier, is_same_speaker)
    return torch.cat([embedding(replies, evidence.forms), phrases, edits, is_same_speaker[:, :RECENT_TURNS]], dim=1)


class FailureSignals(nn.Module):
    """Turns the evidence into terms that the turn head adds to its hidden layers."""

    def __init__(self, config: DiCohConfig) -> None:
        super().__init__()
        hidden = config.turn_hidden_size
        self.form = Dense(FORM_FEATURES, hidden)
        self.inner = Dense(REPLY_FEATURES + TOOL_FEATURES, hidden // 2)
        self.outer = Dense(hidden // 2, hidden)

    def silence(self) -> None:
        """Make the terms zero, so that a head that gains these signals starts with the scores that it had."""
        for parameter in (*self.form.parameters(), *self.outer.parameters()):
            nn.init.zeros_(parameter)

    def forward(
        self, evidence: Evidence, replies: Tensor, turns: Tensor, earlier: Tensor, edits: Tensor, tools: Tensor
    ) -> Tensor:
        """Return the term for each reply at its turn. ``edits`` and ``tools`` are the features of those names."""
        features = [describe_replies(evidence, replies, turns, earlier, edits), tools]
        return self.outer(gelu(self.inner(torch.cat(features, dim=1).to(self.inner.weight.dtype))))


def compare_with_tools(
    evidence: Evidence, overlap: WordOverlap | None, topics: Tensor, replies: Tensor, turns: Tensor
) -> Tensor:
    """Measure how far each reply draws on the latest tool result: ``(replies, TOOL_FEATURES)``, zeros without one."""
    features = torch.zeros(len(replies), TOOL_FEATURES, device=replies.device)
    rows = (evidence.tool_results[turns] != NO_TOOL_RESULT).nonzero()[:, 0]
    if not len(rows):
        return features
    replies, turns = replies[rows], turns[rows]
    results = evidence.tool_results[turns]
    words = overlap.compare(replies, results) if overlap else features[rows, :SOURCE_FEATURES]
    cosines = (embedding(replies, topics) * embedding(results, topics)).sum(dim=1).float()
    others = torch.stack([COSINE_SCALE * cosines, evidence.follows_tool[turns], torch.ones_like(cosines)], dim=1)
    return features.index_copy(0, rows, torch.cat([words, others], dim=1))
