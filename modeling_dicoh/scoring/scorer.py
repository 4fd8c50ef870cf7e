"""Scores dialogues: text goes in, and results come out."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import torch
from transformers import PreTrainedTokenizerFast

from dataset_scripts.dialogue import Dialogue, texts
from dataset_scripts.errors import InputError
from dataset_scripts.messages import Turn, list_utterances
from dataset_scripts.objects import as_dialogues

from ..hub.push import Destination, push_model
from ..model import DiCohForCoherence
from ..model.form_signals import MARKS
from ..model.modeling_coherence import DiCohOutput
from ..model.packing import PackedDialogues, pack, pack_turns
from ..storage.loading import choose_device, load_checkpoint
from ..storage.locating import Checkpoint
from ..storage.saving import save_complete_folder
from ..storage.shipped import PRECISIONS
from ..tokenization.lexicon import Lexicon
from ..tokenization.subwords import SubwordLexicon
from .batching import make_batches
from .forking import limit_threads_after_fork
from .live import LiveChat
from .result import NO_ROLE_WITHOUT_TURN_SCORES, BreakRule, DialogueScore, Verdict, lay_out, summarize
from .runner import Runner
from .unknown_words import UnknownWords


class Scorer:
    """Scores dialogues with a DiCoh model. It can be pickled, and so sent to another process.

    Args:
        model: A coherence model. :meth:`from_pretrained` loads one with its tokenizer.
        tokenizer: The model's tokenizer.
        precision: ``fp32``; or ``bf16``, which is faster on a processor that has it, and moves the scores a little.

    Example:
        >>> scorer = Scorer.from_pretrained()
        >>> chat = ["Hi, is the pool open today?", "Yes, the pool is open until nine.", "My cat hates thunder."]
        >>> scorer.score([chat])[0].weakest_turn
        2
    """

    def __init__(
        self, model: DiCohForCoherence, tokenizer: PreTrainedTokenizerFast, *, precision: str = "fp32"
    ) -> None:
        if precision not in PRECISIONS:
            raise InputError(f"precision is {precision!r}. Use {' or '.join(PRECISIONS)}.")
        self.model = model.eval()
        self.precision = precision
        self.tokenizer = tokenizer
        self.lexicon = Lexicon(tokenizer) if model.encoder.has_word_vectors else SubwordLexicon(tokenizer)
        limit_threads_after_fork()

    @classmethod
    def from_pretrained(
        cls, model: Checkpoint = None, *, device: str | torch.device | None = None, precision: str = "fp32"
    ) -> "Scorer":
        """Load a checkpoint. No code of its folder is run.

        Args:
            model: A shipped name such as ``accurate``, a folder or a Hub id. By default, the default checkpoint.
            device: Such as ``cpu`` or ``cuda:1``. By default, a GPU when there is one.
            precision: ``fp32`` or ``bf16``.
        """
        # A subclass's constructor may not know of the precision, so it gets none unless one was asked for.
        options: dict[str, Any] = {} if precision == "fp32" else {"precision": precision}
        return cls(*load_checkpoint(model, choose_device(device)), **options)

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Write a complete checkpoint, which loads without this package.

        Args:
            folder: Where to write it. It is made if need be.
        """
        save_complete_folder(self.model, self.tokenizer, folder)

    def push_to_hub(self, repo_id: str, *, private: bool = False, token: str | None = None) -> str:
        """Upload a complete checkpoint in one commit, and return the commit's address.

        Args:
            repo_id: ``owner/name``, or a bare name in your namespace.
            private: Upload to a private repository, and refuse one that is public.
            token: By default, the one that you are logged in with.
        """
        return push_model(self.model, self.tokenizer, Destination(repo_id, private, token)).url

    def score(
        self, dialogues: Iterable[Any], *, role: str | None = None, column: str | None = None
    ) -> list[DialogueScore]:
        """Score dialogues.

        Args:
            dialogues: A list, a ``Dataset`` or any iterable. Each item is a list of strings, a list of chat
                messages, or a record in one of the forms that ``dicoh score`` reads from JSON.
            role: Count only this side's replies towards ``score``, ``weakest_turn`` and ``breaks``.
            column: The field of each record that holds its dialogue, where it has an unusual name.

        Returns:
            One result for each dialogue, in order.
        """
        return list(self.stream(dialogues, role=role, column=column))

    def stream(
        self, dialogues: Iterable[Any], *, role: str | None = None, column: str | None = None
    ) -> Iterator[DialogueScore]:
        """Score dialogues lazily, so that memory does not grow with the input.

        Args:
            dialogues, role, column: As for :meth:`score`.
        """
        if role is not None and not self.model.config.has_turn_scores:
            raise InputError(NO_ROLE_WITHOUT_TURN_SCORES)
        for batch in make_batches(as_dialogues(dialogues, column), lambda dialogue: dialogue.turns):
            yield from self._score_batch(batch, role)

    def live(self, *, role: str | None = None) -> LiveChat:
        """Begin a chat whose messages are scored as they come. One costs the same however long the chat has grown.

        Args:
            role: Only this side's replies can be breaks.

        Example:
            >>> chat = Scorer.from_pretrained().live()
            >>> for text in ("Hi, is the pool open today?", "Yes, until nine.", "My cat hates thunder."):
            ...     turn = chat.add(text)
            >>> turn.reason
            'unrelated'
        """
        if not self.model.config.has_turn_scores:
            raise InputError("the paper's head gives no turn scores, so it follows no chat. Use the default model.")
        return LiveChat(self._runner, role)

    @property
    def _runner(self) -> Runner:
        return Runner(self.model, self.lexicon, self.precision)

    def _score_batch(self, dialogues: list[Dialogue], role: str | None) -> Iterator[DialogueScore]:
        layouts, spoken = [], []
        for dialogue in dialogues:
            layout = lay_out(dialogue.turns, role)
            layouts.append(layout)
            if layout.places:
                spoken.append(list_utterances(dialogue.turns, layout.places))

        config, verdicts = self.model.config, self._judge(spoken)
        rule = BreakRule(config.threshold, config.reason_labels)
        no_scores = Verdict([] if config.has_turn_scores else None)
        for dialogue, layout in zip(dialogues, layouts, strict=True):
            yield summarize(dialogue.id, layout, next(verdicts) if layout.places else no_scores, rule)

    def _judge(self, dialogues: Sequence[Sequence[Turn]]) -> Iterator[Verdict]:
        batch, output = self.run(dialogues)
        if self.model.config.multilingual:
            are_unknown = [False] * len(dialogues)
        else:
            are_unknown = self._unknown_words.are_mostly_unknown(map(texts, dialogues), batch)

        if output.turn_scores is None:
            scores = output["logits"][:, 0].cpu().double().sigmoid().tolist()
            for score, is_unknown in zip(scores, are_unknown, strict=True):
                yield Verdict(score, None, is_unknown)
            return
        reasons = [] if output.reason_logits is None else output.reason_logits.argmax(dim=1).tolist()
        turn_scores, start = output.turn_scores.tolist(), 0
        for turns, is_unknown in zip(dialogues, are_unknown, strict=True):
            end = start + len(turns)
            scores = turn_scores[start:end]
            yield Verdict(scores, reasons[start:end], is_unknown and self._is_unknown_without_leaks(turns, scores))
            start = end

    def _is_unknown_without_leaks(self, turns: Sequence[Turn], scores: Sequence[float]) -> bool:
        """Leave out the breaks that leak a template, whose marks would otherwise excuse them as unknown words."""
        config, rest = self.model.config, [turns[0].text]
        for turn, score in zip(turns[1:], scores[1:], strict=True):
            if score >= config.threshold or not any(mark in turn.text for mark in MARKS["templates"]):
                rest.append(turn.text)
        if not config.has_signals or len(rest) == len(turns):
            return True
        return self._unknown_words.are_mostly_unknown([rest], pack([rest], self.lexicon.encode))[0]

    @cached_property
    def _unknown_words(self) -> UnknownWords:
        # Subwords can spell any word, so they cannot tell what is English.
        return UnknownWords(self.tokenizer if self.model.encoder.has_word_vectors else None)

    def run(self, dialogues: Sequence[Sequence[Turn]]) -> tuple[PackedDialogues, DiCohOutput]:
        """Internal: pack one batch of spoken turns, and return it with the model's output for it."""
        if self.model.config.has_signals:
            batch = pack_turns(dialogues, self.lexicon.encode)
        else:
            batch = pack(map(texts, dialogues), self.lexicon.encode)
        with self._runner.computing():
            return batch, self.model.forward_packed(batch.to(self.model.device))
