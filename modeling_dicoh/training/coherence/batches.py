"""Turns the examples of a step into tensors: originals, fresh perturbations and, for the turn head, wrong replies."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor

from dataset_scripts.perturbed.perturbations import ReplacementPool, Replacer, Turns, perturb

from ...model.packing import PackedDialogues, UtteranceIndex, flatten
from ...model.paper_head import NO_ACT
from ...scoring.scorer import Scorer
from ..recipe import Recipe
from .corpus import Corpus, Example
from .epochs import Step
from .wrong_replies import RelatedTexts, WrongReplyMaker


class TrainingBatch(NamedTuple):
    dialogues: PackedDialogues  # The originals come first.
    opens: Tensor  # (originals,) whether its first turn opens a conversation
    pairs: Tensor  # (pairs, 2) an original and a perturbation of it
    acts: Tensor  # (turns,)
    replaced: Tensor  # (replacements, 2) a dialogue, and the one place in it whose utterance was replaced
    wrong: Tensor  # (wrong replies, 2) an utterance, and the turn of an original at which it is wrong


class BatchMaker:
    def __init__(self, corpora: Sequence[Corpus], recipe: Recipe, scorer: Scorer) -> None:
        self.recipe = recipe
        self.config = config = scorer.model.config
        self.lexicon = lexicon = scorer.lexicon
        # Dropping a frozen encoder's tokens would defeat the cache of its vectors.
        self.word_dropout = recipe.word_dropout if scorer.model.encoder.has_word_vectors else 0.0
        marks, letter = lexicon.encode(["a. a, a! a?", "a"])
        self.punctuation = set(marks) - {*letter, config.unk_token_id}
        self.act_ids: dict[str | None, int] = {act: index for index, act in enumerate(config.act_labels)}
        self.related = {corpus.name: RelatedTexts(corpus.train, statements=False) for corpus in corpora}
        self.statements = [RelatedTexts(corpus.train, statements=True) for corpus in corpora]

    def __call__(self, step: Step, rng: Random, device: torch.device) -> TrainingBatch:
        dialogues = [example.turns for example in step.examples]
        in_batch = ReplacementPool(dialogues)
        index: UtteranceIndex[str] = UtteranceIndex()
        pairs, replaced, wrong = [], [], []
        first_turn = 0
        for row, example in enumerate(step.examples):
            other = step.corpus.pool.without(example.source)
            if self.config.has_turn_scores:
                # It needs many wrong replies, and the utterances of the batch are encoded already.
                other = in_batch.without(row) or other
                maker = WrongReplyMaker(example.turns, other, self.related[step.corpus.name], self.statements, rng)
                for place, text in maker.draw(self.recipe.wrong_replies):
                    wrong.append((index[text], first_turn + place))
            for perturbed in self._draw_perturbations(step.corpus, example, other, rng):
                changed = [place for place, turn in enumerate(perturbed) if turn.text != example.turns[place].text]
                if len(changed) == 1:
                    replaced.append((len(dialogues), changed[0]))
                pairs.append((row, len(dialogues)))
                dialogues.append(perturbed)
            first_turn += len(example.turns)

        numbered, acts = [], []
        for dialogue in dialogues:
            numbered.append([index[turn.text] for turn in dialogue])
            acts += [self.act_ids.get(turn.act, NO_ACT) for turn in dialogue]
        words, lengths = flatten([self._drop_punctuation(ids, rng) for ids in self.lexicon.encode(index)])
        if self.word_dropout:
            words = words.masked_fill(torch.rand(len(words)) < self.word_dropout, self.config.unk_token_id)

        def to_table(rows: list[tuple[int, int]]) -> Tensor:
            return torch.tensor(rows, dtype=torch.long, device=device).view(-1, 2)

        return TrainingBatch(
            dialogues=PackedDialogues(words, lengths, *flatten(numbered)).to(device),
            opens=torch.tensor([example.opens for example in step.examples], device=device),
            pairs=to_table(pairs),
            acts=torch.tensor(acts, device=device),
            replaced=to_table(replaced),
            wrong=to_table(wrong),
        )

    def _drop_punctuation(self, ids: Sequence[int], rng: Random) -> Sequence[int]:
        """Sometimes leave out the punctuation, as people type in a chat."""
        if rng.random() < self.recipe.punctuation_dropout:
            ids = [token for token in ids if token not in self.punctuation] or ids
        return ids or [self.config.unk_token_id]

    def _draw_perturbations(self, corpus: Corpus, example: Example, other: Replacer | None, rng: Random) -> list[Turns]:
        count = self.recipe.perturbations_per_epoch
        drawn = []
        for kind in self.recipe.perturbations:
            if corpus.stored is None:
                drawn += perturb(
                    example.turns, kind, rng, count=count, replacer=other, whole_turns=self.recipe.whole_turns
                )
            else:
                stored = corpus.stored[example.source].get(kind, [])
                drawn += rng.sample(stored, min(count, len(stored)))
        return drawn
