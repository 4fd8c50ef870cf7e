"""Turns the examples of a step into tensors: originals, fresh perturbations and, for the turn head, wrong replies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor

from dataset_scripts.dialogue import texts
from dataset_scripts.perturbed.perturbations import ReplacementPool, Replacer, Turns, keep_setting, perturb
from dataset_scripts.ratings import is_unsound

from ...model.packing import PackedDialogues, UtteranceIndex, flatten, number_turns
from ...model.paper_head import NO_ACT
from ...scoring.scorer import Scorer
from ..recipe import Recipe
from .corpus import Corpus, Example
from .epochs import Step
from .failures import FailureMaker
from .tool_results import add_tool_results
from .wrong_replies import RelatedTexts, WrongReplyMaker

SHORT_TURN_TOKENS = 40


class TrainingBatch(NamedTuple):
    dialogues: PackedDialogues  # The originals come first.
    opens: Tensor  # (originals,) whether its first turn opens a conversation
    pairs: Tensor  # (pairs, 2) an original and a perturbation of it
    acts: Tensor  # (turns,)
    replaced: Tensor  # (replacements, 2) a dialogue, and the one place in it whose utterance was replaced
    wrong: Tensor  # (wrong replies, 2) an utterance, and the turn of an original at which it is wrong
    dropped_words: Tensor  # (words,) the words that the encoder reads, some of them made unknown
    ratings: Tensor  # (turns,) NaN where there is none
    reasons: Tensor  # (turns + wrong replies, reasons) whether each reason applies
    ratings_only: bool  # Whether unrated turns and openings teach nothing.


@dataclass
class _Draft:
    """A batch as it is being drawn. The fields that it shares with :class:`TrainingBatch` mean the same there."""

    dialogues: list[Turns]
    utterances: UtteranceIndex[str] = field(default_factory=UtteranceIndex)
    pairs: list[tuple[int, int]] = field(default_factory=list)
    replaced: list[tuple[int, int]] = field(default_factory=list)
    wrong: list[tuple[int, int]] = field(default_factory=list)
    wrong_reasons: list[str] = field(default_factory=list)

    def add_perturbation(self, original_row: int, perturbed: Turns) -> None:
        original, row = self.dialogues[original_row], len(self.dialogues)
        changed = [place for place, turn in enumerate(perturbed) if turn.text != original[place].text]
        if len(changed) == 1:
            self.replaced.append((row, changed[0]))
        self.pairs.append((original_row, row))
        self.dialogues.append(keep_setting(original, perturbed))


class BatchMaker:
    """Makes the batch for a step, with newly drawn perturbations, wrong replies and dropout."""

    def __init__(self, corpora: Sequence[Corpus], recipe: Recipe, scorer: Scorer) -> None:
        self.recipe = recipe
        self.config = config = scorer.model.config
        self.lexicon = lexicon = scorer.lexicon
        # Dropping a frozen encoder's tokens would defeat the cache of its vectors.
        self.word_dropout = recipe.word_dropout if scorer.model.encoder.has_word_vectors else 0.0
        # Punctuation is whatever tokens the marks add to a bare letter, which works with any tokenizer.
        marks, letter = lexicon.encode(["a. a, a! a?", "a"])
        self.punctuation = set(marks) - {*letter, config.unk_token_id}
        self.act_ids: dict[str | None, int] = {act: index for index, act in enumerate(config.act_labels)}
        self.related = {corpus.name: RelatedTexts(corpus.train, statements=False) for corpus in corpora}
        self.statements = [RelatedTexts(corpus.train, statements=True) for corpus in corpora]

    def __call__(self, step: Step, rng: Random, device: torch.device) -> TrainingBatch:
        draft = self._draw(step, rng)
        if not self.config.has_signals:
            draft.dialogues = [tuple(turn._replace(tool_result="") for turn in turns) for turns in draft.dialogues]
        turn_fields = number_turns(draft.dialogues, draft.utterances)
        words, lengths = flatten([self._drop_punctuation(ids, rng) for ids in self.lexicon.encode(draft.utterances)])
        dropped_words = self._drop_words(words)
        if not self.config.has_signals:  # The signals count exact repeats, which dropped words would hide.
            words = dropped_words
        turns = list(chain.from_iterable(draft.dialogues))
        reasons = [*(turn.reasons for turn in turns), *((reason,) for reason in draft.wrong_reasons)]

        def to_table(rows: list[tuple[int, int]]) -> Tensor:
            return torch.tensor(rows, dtype=torch.long, device=device).view(-1, 2)

        return TrainingBatch(
            dialogues=PackedDialogues(words, lengths, *turn_fields, list(draft.utterances)).to(device),
            opens=torch.tensor([example.opens for example in step.examples], device=device),
            pairs=to_table(draft.pairs),
            acts=torch.tensor([self.act_ids.get(turn.act, NO_ACT) for turn in turns], device=device),
            replaced=to_table(draft.replaced),
            wrong=to_table(draft.wrong),
            dropped_words=dropped_words.to(device),
            ratings=torch.tensor([math.nan if turn.rating is None else turn.rating for turn in turns], device=device),
            reasons=self._mark_reasons(reasons).to(device),
            ratings_only=step.corpus.ratings_only,
        )

    def _mark_reasons(self, reasons: Sequence[tuple[str, ...]]) -> Tensor:
        marks = [[label in given for given in reasons] for label in self.config.reason_labels]
        return torch.tensor(marks, dtype=torch.bool).view(len(marks), len(reasons)).T

    def _draw(self, step: Step, rng: Random) -> _Draft:
        """Draw the wrong replies and the perturbations of each example."""
        draft = _Draft([example.turns for example in step.examples])
        if step.corpus.ratings_only:
            return draft
        in_batch = ReplacementPool(draft.dialogues)
        first_turn = 0
        for row, example in enumerate(step.examples):
            replacer = step.corpus.pool.without(example.source)
            if self.config.has_turn_scores:
                # The turn head needs many wrong replies, and the utterances of the batch are encoded anyway.
                replacer = in_batch.without(row) or replacer
                maker = WrongReplyMaker(example.turns, replacer, self.related[step.corpus.name], self.statements, rng)
                failures = FailureMaker(texts(example.turns), rng).draw(self.recipe.failures)
                for place, text, reason in chain(maker.draw(self.recipe.wrong_replies), failures):
                    draft.wrong.append((draft.utterances[text], first_turn + place))
                    draft.wrong_reasons.append(reason)
                if self.recipe.tool_results and self.config.has_signals:
                    draft.dialogues[row] = add_tool_results(example.turns, self.recipe.tool_results, replacer, rng)
            for perturbed in self._draw_perturbations(step.corpus, example, replacer, rng):
                draft.add_perturbation(row, perturbed)
            first_turn += len(example.turns)
        return draft

    def _drop_words(self, words: Tensor) -> Tensor:
        if not self.word_dropout:
            return words
        return words.masked_fill(torch.rand(len(words)) < self.word_dropout, self.config.unk_token_id)

    def _drop_punctuation(self, ids: Sequence[int], rng: Random) -> Sequence[int]:
        """Sometimes leave out the punctuation, as people type in a chat."""
        # To the signals, a long turn without its stops would look cut off.
        is_spared = self.config.has_signals and len(ids) > SHORT_TURN_TOKENS
        if rng.random() < self.recipe.punctuation_dropout and not is_spared:
            ids = [token for token in ids if token not in self.punctuation] or ids
        return ids or [self.config.unk_token_id]

    def _draw_perturbations(
        self, corpus: Corpus, example: Example, replacer: Replacer | None, rng: Random
    ) -> list[Turns]:
        """Make new perturbations of an example, or sample its corpus's stored ones if it has them."""
        count = self.recipe.perturbations_per_epoch
        drawn: list[Turns] = []
        if any(map(is_unsound, example.turns)):  # A perturbation need not be worse than a broken dialogue.
            return drawn
        for kind in self.recipe.perturbations:
            if corpus.stored is None:
                drawn += perturb(
                    example.turns, kind, rng, count=count, replacer=replacer, whole_turns=self.recipe.whole_turns
                )
            else:
                stored = corpus.stored[example.source].get(kind, [])
                drawn += rng.sample(stored, min(count, len(stored)))
        return drawn
