"""Text in, scores out."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import torch
from transformers import PreTrainedTokenizerFast

from dataset_scripts.dialogue import Dialogue, Turn, role_of, texts
from dataset_scripts.errors import InputError
from dataset_scripts.objects import as_dialogues

from ..model import DiCohForCoherence
from ..model.modeling_coherence import DiCohOutput
from ..model.packing import PackedDialogues, pack
from ..model.verdict import spread, verdict
from ..storage.loading import Checkpoint, choose_device, load_checkpoint
from ..storage.shipped import DEFAULT_CHECKPOINT
from ..tokenization.lexicon import Lexicon
from ..tokenization.subwords import SubwordLexicon
from .batching import make_batches
from .result import NO_REPLY_BY_ROLE, TOO_SHORT, UNKNOWN_WORDS, DialogueScore
from .unknown_words import UnknownWords


class Scorer:
    """Scores dialogues with a DiCoh model.

    Example:
        >>> scorer = Scorer.from_pretrained()
        >>> chat = ["Hi, is the pool open today?", "Yes, the pool is open until nine.", "My cat hates thunder."]
        >>> scorer.score([chat])[0].weakest_turn
        2
    """

    def __init__(self, model: DiCohForCoherence, tokenizer: PreTrainedTokenizerFast) -> None:
        self.model = model.eval()
        self.tokenizer = tokenizer
        self.lexicon = SubwordLexicon(tokenizer) if model.config.sentence_encoder else Lexicon(tokenizer)

    @classmethod
    def from_pretrained(cls, model: Checkpoint = None, *, device: str | torch.device | None = None) -> "Scorer":
        """Load the default checkpoint, another that ships (such as ``accurate``), a folder or a Hub id.

        It runs on ``device``; by default on a GPU when there is one.
        """
        return cls(*load_checkpoint(model, choose_device(device)))

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Write a complete folder, which loads without this package."""
        from ..storage.saving import save_complete_folder

        save_complete_folder(self.model, self.tokenizer, folder)

    def push_to_hub(self, repo_id: str, *, private: bool = False, token: str | None = None) -> str:
        """Upload a complete folder in one commit, and return the commit's address."""
        from ..hub.push import push

        return push(self, repo_id, private=private, token=token).url

    def score(
        self, dialogues: Iterable[Any], *, role: str | None = None, column: str | None = None
    ) -> list[DialogueScore]:
        """Score dialogues, in order.

        Args:
            dialogues: A list, a ``Dataset`` or any iterable. Each item is a list of strings, a list of chat
                messages, or a record in one of the forms that ``dicoh score`` reads from JSON.
            role: Count only this side's replies towards ``score`` and ``weakest_turn``.
            column: The field of each record that holds its dialogue, where it has an unusual name.
        """
        return list(self.stream(dialogues, role=role, column=column))

    def stream(
        self, dialogues: Iterable[Any], *, role: str | None = None, column: str | None = None
    ) -> Iterator[DialogueScore]:
        """Like :meth:`score`, but lazy: memory does not grow with the input."""
        if role is not None and self.model.config.head != "turn":
            raise InputError(
                "the paper's head scores whole dialogues, so no role can be chosen. Use the default model."
            )
        for batch in make_batches(as_dialogues(dialogues, column), lambda dialogue: dialogue.turns):
            yield from self._score_batch(batch, role_of(role))

    def _score_batch(self, dialogues: list[Dialogue], role: str | None) -> Iterator[DialogueScore]:
        places = [dialogue.spoken_places() for dialogue in dialogues]
        spoken = [[dialogue.turns[place] for place in own] for dialogue, own in zip(dialogues, places, strict=True)]
        scores: Iterator[float] = iter(())
        unknown: Iterator[bool] = iter(())
        has_turn_head = self.model.config.head == "turn"
        if any(spoken):
            batch, output = self.run(list(filter(None, spoken)))
            scores = iter(
                (output["turn_scores"] if has_turn_head else output["logits"][:, 0].cpu().double().sigmoid()).tolist()
            )
            unknown = iter(self._are_mostly_unknown(list(filter(None, spoken)), batch))

        for dialogue, own, turns in zip(dialogues, places, spoken, strict=True):
            warnings = [UNKNOWN_WORDS] if len(turns) > 0 and next(unknown) else []
            turn_scores = weakest = None
            if has_turn_head:
                values = list(islice(scores, len(turns)))
                score, weakest = verdict(values, None if role is None else [role_of(t.speaker) == role for t in turns])
                turn_scores = spread(values, own, len(dialogue.turns))
            else:
                score = next(scores) if turns else None
            if len(turns) < 2:
                score = None
            if score is None:
                warnings.append(TOO_SHORT if len(turns) < 2 else NO_REPLY_BY_ROLE)
            yield DialogueScore(dialogue.id, score, turn_scores, None if weakest is None else own[weakest], warnings)

    @cached_property
    def _unknown_words(self) -> UnknownWords:
        # Subwords can spell any word, so for an English encoder the shipped vocabulary tells what is English.
        has_subwords = self.model.config.sentence_encoder
        return UnknownWords(
            PreTrainedTokenizerFast.from_pretrained(DEFAULT_CHECKPOINT) if has_subwords else self.tokenizer
        )

    def _are_mostly_unknown(self, dialogues: Sequence[Sequence[Turn]], batch: PackedDialogues) -> list[bool]:
        if self.model.config.multilingual:
            return [False] * len(dialogues)
        if self.model.config.sentence_encoder:
            batch = pack(map(texts, dialogues), self._unknown_words.lexicon.encode)
        return self._unknown_words.are_mostly_unknown(batch)

    def run(self, dialogues: Sequence[Sequence[Turn]]) -> tuple[PackedDialogues, DiCohOutput]:
        """Internal: one batch of spoken turns, packed, and the model's output for it."""
        batch = pack(map(texts, dialogues), self.lexicon.encode)
        with torch.inference_mode():
            return batch, self.model.forward_packed(batch.to(self.model.device))
