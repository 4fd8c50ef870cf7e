"""Defines the turn head, which scores each utterance from that utterance and those before it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, embedding_bag, gelu, logsigmoid, normalize

from .configuration_dicoh import DiCohConfig
from .encoder import COSINE_SCALE, Utterances
from .failure_signals import Evidence, FailureSignals, compare_with_tools, gather_evidence
from .layers import CausalLSTM, Dense, apply_in_blocks
from .packing import PackedDialogues, starts_of, sum_within
from .word_overlap import EDIT_FEATURES, OVERLAP_FEATURES, RECENT_TURNS, WordOverlap, find_earlier_utterances

Recurrence = Callable[[Tensor, Tensor, Tensor], Tensor]  # It takes and returns what `CausalLSTM` does.


class Reading(NamedTuple):
    """A batch, read once. Any of its utterances can then be judged as the reply at any of its turns."""

    vectors: Tensor  # (utterances, hidden)
    replies: Tensor  # (utterances, hidden)
    keys: Tensor  # (utterances, hidden) what an utterance offers as a reply
    topics: Tensor  # (utterances + 1, embedding) unit vectors, and a row of zeros for "no utterance"
    queries: Tensor  # (turns, hidden) what the context expects of the reply
    contexts: Tensor  # (turns, hidden)
    context_topics: Tensor  # (turns, embedding)
    earlier: Tensor  # (turns, CONTEXT_TURNS) the utterance 1, 2, ... turns back; -1 before the opening
    overlap: WordOverlap | None
    evidence: Evidence | None  # For the failure signals.


def _take_cosines(left: Tensor, rows: Tensor, right: Tensor, columns: Tensor) -> Tensor:
    """Return ``left[rows[i]] . right[columns[i, k]]`` for every ``i`` and ``k``."""
    if len(left) * len(right) < 64 * columns.numel():  # In training each utterance is judged many times.
        with torch.autocast(left.device.type, enabled=False):
            return (left @ right.T)[rows[:, None], columns]
    chosen = embedding(rows, left)
    return torch.stack([(chosen * embedding(column, right)).sum(dim=1) for column in columns.unbind(dim=1)], dim=1)


class TurnHead(nn.Module):
    """Matches a reply with its context by learned vectors, by topic and by shared words, and says why it breaks."""

    def __init__(self, config: DiCohConfig) -> None:
        super().__init__()
        self.config = config
        hidden, states = config.turn_hidden_size, config.dialogue_hidden_size
        self.utterance = nn.Sequential(
            Dense(4 * config.utterance_hidden_size + config.embedding_size, hidden), nn.GELU(), nn.LayerNorm(hidden)
        )
        self.topic = Dense(config.embedding_size, config.embedding_size)
        self.dialogue = CausalLSTM(hidden, states)
        self.key = Dense(hidden, hidden)
        self.query = Dense(states + hidden, hidden)
        self.context = Dense(states, hidden)
        self.reply = Dense(hidden, hidden)
        self.products = Dense(hidden, hidden)
        overlap_features = 0 if config.multilingual else OVERLAP_FEATURES
        self.signals = Dense(overlap_features + 2 * RECENT_TURNS + 2, hidden)
        self.output = nn.Sequential(Dense(hidden, hidden // 2), nn.GELU(), Dense(hidden // 2, 1))
        self.opening = nn.Sequential(Dense(hidden, hidden // 4), nn.GELU(), Dense(hidden // 4, 1))
        self.failures = FailureSignals(config) if config.has_signals else None
        self.reasons = Dense(hidden, len(config.reason_labels)) if config.reason_labels else None
        self.dropout = nn.Dropout(config.dropout)
        # Log slope and intercept for the logits of replies, fitted on validation data.
        self.calibration: Tensor
        self.register_buffer("calibration", torch.zeros(2))

    def forward(
        self, utterances: Utterances, batch: PackedDialogues, reader_logits: Tensor | None = None
    ) -> dict[str, Tensor]:
        """Return each turn's score and the logit of their geometric mean, as fields of the model's output."""
        reading = self.read(utterances, batch)
        turns = torch.arange(len(batch.turns), device=batch.turns.device)
        verdicts = apply_in_blocks(partial(self.judge, reading), batch.turns, turns)
        turn_logits = self.calibrate(verdicts[:, 0], reader_logits)
        openings = starts_of(batch.dialogue_lengths)
        turn_logits = turn_logits.index_copy(0, openings, self.judge_openings(reading, batch.turns[openings]))

        log_score = sum_within(logsigmoid(turn_logits), batch.dialogue_lengths) / batch.dialogue_lengths
        logits = log_score - torch.log(-torch.expm1(log_score))
        fields = {"logits": logits[:, None], "turn_scores": turn_logits.sigmoid()}
        if self.reasons:
            fields["reason_logits"] = verdicts[:, 1:].index_fill(0, openings, 0.0)
        return fields

    def calibrate(self, logits: Tensor, reader_logits: Tensor | None) -> Tensor:
        """Return the final logits of replies. In a model that has a reader, its logits are blended in first."""
        if reader_logits is not None:
            logits = logits.lerp(reader_logits, self.config.reader_share)
        return self.calibration[0].exp() * logits + self.calibration[1]

    def read(self, utterances: Utterances, batch: PackedDialogues, recurrence: Recurrence | None = None) -> Reading:
        """Compute all that depends on an utterance alone or on a context alone.

        A live chat gives a ``recurrence`` in place of the dialogue's LSTM, because its batch lacks the earlier turns.
        """
        means = utterances.means
        vectors = apply_in_blocks(self._make_vectors, utterances.vectors, utterances.ends, means)
        evidence = None
        if self.failures:
            evidence = gather_evidence(batch, self.config)
            vectors = vectors + self.failures.form(evidence.forms.to(means.dtype))
        topics = nn.functional.pad(apply_in_blocks(self._make_topics, means), (0, 0, 0, 1))
        earlier = find_earlier_utterances(batch)

        # Rolling gives an opening the end of another dialogue as its context; `judge_openings` replaces its logit.
        states = (recurrence or self.dialogue)(vectors, batch.turns, batch.dialogue_lengths)
        states = self.dropout(states).roll(1, dims=0)
        previous = embedding(batch.turns.roll(1), vectors)
        return Reading(
            vectors=vectors,
            replies=self.reply(vectors),
            keys=self.key(vectors),
            topics=topics,
            queries=apply_in_blocks(self._make_queries, states, previous),
            contexts=self.context(states),
            context_topics=normalize(embedding_bag(earlier % len(topics), topics, mode="sum")),
            earlier=earlier,
            overlap=None if self.config.multilingual else WordOverlap(batch, self.config),
            evidence=evidence,
        )

    def _make_vectors(self, pooled: Tensor, ends: Tensor, means: Tensor) -> Tensor:
        return self.utterance(torch.cat([pooled, ends, COSINE_SCALE * means], dim=1))

    def _make_topics(self, means: Tensor) -> Tensor:
        return normalize(means + self.topic(means).to(means.dtype))

    def _make_queries(self, states: Tensor, previous: Tensor) -> Tensor:
        return self.query(torch.cat([states, previous], dim=1))

    def judge(self, reading: Reading, replies: Tensor, turns: Tensor) -> Tensor:
        """Return a row for each reply: the uncalibrated logit that it is sound at its turn, then one for each reason.

        Args:
            reading: The batch, from :meth:`read`.
            replies: The utterances to judge, as indices among the batch's distinct utterances.
            turns: For each reply, the turn at which it is imagined, as an index among the batch's turns.
        """
        earlier = reading.earlier[turns]
        recent = earlier[:, :RECENT_TURNS]
        products = embedding(replies, reading.keys) * embedding(turns, reading.queries)
        signals = []
        if reading.overlap:
            overlap, edits = reading.overlap.features(replies, turns, earlier)
            signals.append(overlap)
        else:
            edits = torch.zeros(len(replies), EDIT_FEATURES, device=replies.device)
        signals += [
            COSINE_SCALE * _take_cosines(reading.topics, replies, reading.topics, recent % len(reading.topics)),
            COSINE_SCALE * _take_cosines(reading.topics, replies, reading.context_topics, turns[:, None]),
            products.sum(dim=1, keepdim=True) / products.shape[1] ** 0.5 / 2,
            recent >= 0,
        ]
        hidden = (
            embedding(replies, reading.replies)
            + embedding(turns, reading.contexts)
            + self.products(products)
            + self.signals(torch.cat(signals, dim=1).to(products.dtype))
        )
        if self.failures and reading.evidence:
            tools = compare_with_tools(reading.evidence, reading.overlap, reading.topics, replies, turns)
            hidden = hidden + self.failures(reading.evidence, replies, turns, earlier, edits, tools)
        hidden = gelu(hidden)
        if self.reasons:
            return torch.cat([self.output(hidden), self.reasons(hidden)], dim=1).float()
        return self.output(hidden).float()

    def judge_openings(self, reading: Reading, utterances: Tensor) -> Tensor:
        """Return the logit that each utterance opens a conversation."""
        return self.opening(embedding(utterances, reading.vectors))[:, 0].float()
