"""From the examples of a step to tensors: originals, fresh perturbations and, for the turn head, wrong replies."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor

from dataset_scripts.dialogue import texts
from dataset_scripts.perturbed.perturbations import ReplacementPool, Replacer, Turns, perturb

from ...model import DiCohConfig
from ...model.packing import PackedDialogues, UtteranceIndex, flatten
from ...model.paper_head import NO_ACT
from ...tokenization.lexicon import Lexicon
from ...tokenization.subwords import SubwordLexicon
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
    def __init__(
        self, corpora: Sequence[Corpus], recipe: Recipe, config: DiCohConfig, lexicon: Lexicon | SubwordLexicon
    ) -> None:
        self.recipe = recipe
        self.config = config
        self.lexicon = lexicon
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
            if self.config.head == "turn":
                # It needs many wrong replies, and the utterances of the batch are encoded already.
                other = in_batch.without(row) or other
                maker = WrongReplyMaker(example.turns, other, self.related[step.corpus.name], self.statements, rng)
                wrong += [(index[text], first_turn + place) for place, text in maker.draw(self.recipe.wrong_replies)]
            for perturbed in self._perturbations(step.corpus, example, other, rng):
                changed = [i for i, (a, b) in enumerate(zip(example.turns, perturbed, strict=True)) if a.text != b.text]
                if len(changed) == 1:
                    replaced.append((len(dialogues), changed[0]))
                pairs.append((row, len(dialogues)))
                dialogues.append(perturbed)
            first_turn += len(example.turns)

        turns = flatten([[index[text] for text in texts(dialogue)] for dialogue in dialogues])
        words, lengths = flatten([self._typed(ids, rng) for ids in self.lexicon.encode(index)])
        if self.recipe.word_dropout and not self.config.sentence_encoder:  # It would defeat the cache of vectors.
            words = words.masked_fill(torch.rand(len(words)) < self.recipe.word_dropout, self.config.unk_token_id)

        def table(rows: list[tuple[int, int]]) -> Tensor:
            return torch.tensor(rows, dtype=torch.long, device=device).view(-1, 2)

        return TrainingBatch(
            dialogues=PackedDialogues(words, lengths, *turns).to(device),
            opens=torch.tensor([example.opens for example in step.examples], device=device),
            pairs=table(pairs),
            acts=torch.tensor([self.act_ids.get(turn.act, NO_ACT) for own in dialogues for turn in own], device=device),
            replaced=table(replaced),
            wrong=table(wrong),
        )

    def _typed(self, ids: Sequence[int], rng: Random) -> Sequence[int]:
        """Sometimes without its punctuation, as people type in a chat."""
        if rng.random() < self.recipe.punctuation_dropout:
            ids = [token for token in ids if token not in self.punctuation] or ids
        return ids or [self.config.unk_token_id]

    def _perturbations(self, corpus: Corpus, example: Example, other: Replacer | None, rng: Random) -> list[Turns]:
        count = self.recipe.perturbations_per_epoch
        found = []
        for kind in self.recipe.perturbations:
            if corpus.stored is None:
                found += perturb(
                    example.turns, kind, rng, count=count, replacer=other, whole_turns=self.recipe.whole_turns
                )
            else:
                stored = corpus.stored[example.source].get(kind, [])
                found += rng.sample(stored, min(count, len(stored)))
        return found
