"""Saves the good part of each dialogue, by cutting it before its first break or by masking its broken replies."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import tee
from pathlib import Path

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.inputs import read_dialogues
from dataset_scripts.messages import TOOL_ROLES, role_of
from dataset_scripts.options import ReadOptions
from dataset_scripts.outputs import Output
from dataset_scripts.rewriting import Masker, Trimmer
from dataset_scripts.source import Source

from ..scoring.batching import Scoring
from ..scoring.result import DialogueScore
from .filtering import Rule, list_replies

ASSISTANT = "assistant"


@dataclass
class SalvageSummary:
    """What became of every dialogue, and of every reply that counts."""

    whole: int = 0
    changed: int = 0
    rejected: int = 0
    kept_replies: int = 0
    broken_replies: int = 0
    lost_replies: int = 0  # Not broken, but cut off or rejected with their dialogue.
    no_score: int = 0
    unknown_words: int = 0
    wholly_masked: int = 0
    other_than_assistant: int = 0  # Broken replies by others, in chats with an assistant, when no role was chosen.
    cut_lists: list[str] = field(default_factory=list)
    uncut_lists: list[str] = field(default_factory=list)
    first_reasons: Counter[str | None] = field(default_factory=Counter)
    all_reasons: Counter[str | None] = field(default_factory=Counter)

    def list_reasons(self) -> list[tuple[str | None, int, int]]:
        """Return each reason, the number of dialogues that first break for it, and that of all its breaks."""
        return [(reason, self.first_reasons[reason], count) for reason, count in self.all_reasons.most_common()]


def count_good_messages(dialogue: Dialogue, first_break: int, role: str | None) -> int:
    """Return the number of messages that come before a break and before the request that it answered.

    A chat with an assistant, or with the chosen role, then ends on that side's last complete answer.
    """
    speakers = [role_of(turn.speaker) for turn in dialogue.turns]
    before = [place for place in dialogue.spoken_places() if place < first_break]

    def drop_while(speaker: str | None, *, is_same: bool) -> None:
        while before and (speakers[before[-1]] == speaker) == is_same:
            before.pop()

    side = role_of(role) or (ASSISTANT if ASSISTANT in speakers else None)
    if side:
        if speakers[first_break] == side:
            drop_while(side, is_same=True)  # The answer may have begun in earlier messages.
        drop_while(side, is_same=False)
        while before and speakers[before[-1] + 1] in TOOL_ROLES:  # It called a tool, and never came to an answer.
            drop_while(side, is_same=True)
            drop_while(side, is_same=False)
    elif speakers[first_break] is None:
        del before[-1:]
    else:
        drop_while(speakers[first_break], is_same=True)
        if before:
            drop_while(speakers[before[-1]], is_same=True)
    return before[-1] + 1 if before else 0


class Salvage:
    """One run of trimming or masking.

    Args:
        rule: Which replies fail: the breaks, or those below its ``min_turn_score``.
        role: The side whose replies count, as in the scoring.
        kept: Where the dialogues go. The caller has checked that it is no input, with ``check_outputs``.
        rejects: Where those go, as they came, of which nothing is kept.
        options: How to read the input.
        trim: Whether to trim. If not, it masks.
    """

    def __init__(
        self, rule: Rule, role: str | None, kept: Path, rejects: Path | None, options: ReadOptions, *, trim: bool
    ) -> None:
        self.rule, self.role, self.options = rule, role, options
        self.kept = Output(kept)
        self.rejects = Output(rejects) if rejects else None
        self.rewriter = (Trimmer if trim else Masker)(options.column, self.kept.is_json_lines)
        self.summary = SalvageSummary()

    def run(self, score: Scoring, sources: Sequence[Source]) -> SalvageSummary:
        """Check that the whole input can carry the result, and only then score and write it."""
        self._check(sources)
        dialogues, to_score = tee(read_dialogues(sources, self.options.quietly()))
        with ExitStack() as stack:
            kept = stack.enter_context(self.kept.open())
            rejects = stack.enter_context(self.rejects.open()) if self.rejects else None
            for dialogue, result in zip(dialogues, score(to_score), strict=True):
                if salvaged := self._salvage(dialogue, result):
                    kept.add(salvaged)
                elif rejects:
                    rejects.add(dialogue)
            for writer in filter(None, (kept, rejects)):
                writer.finish()  # Both are whole before either gets its name.
        if isinstance(self.rewriter, Trimmer):
            self.summary.cut_lists = list(self.rewriter.cut_lists)
            self.summary.uncut_lists = list(self.rewriter.uncut_lists)
        return self.summary

    def _check(self, sources: Sequence[Source]) -> None:
        is_empty = True
        for dialogue in read_dialogues(sources, self.options):
            self.kept.check(self.rewriter.check(dialogue))
            if self.rejects:
                self.rejects.check(dialogue)
            is_empty = False
        if is_empty:
            raise InputError(f"{sources[0].label}: no valid dialogues in it. Mend the records.")

    def _salvage(self, dialogue: Dialogue, result: DialogueScore) -> Dialogue | None:
        """Return what is kept of a dialogue, and count it."""
        summary = self.summary
        is_unjudged = math.isnan(self.rule.measure(result))
        summary.no_score += is_unjudged and result.score is None
        summary.unknown_words += is_unjudged and result.score is not None
        failures = self.rule.find_failures(dialogue, result, self.role)
        summary.first_reasons.update(found["reason"] for found in failures[:1])
        summary.all_reasons.update(found["reason"] for found in failures)
        broken = [found["turn"] for found in failures]

        salvaged: Dialogue | None = dialogue
        if is_unjudged and self.rule.reject_unjudged:
            salvaged = None
        elif isinstance(self.rewriter, Masker):
            salvaged = self.rewriter.mask(dialogue, broken)
        elif broken:
            salvaged = self.rewriter.trim(dialogue, count_good_messages(dialogue, broken[0], self.role))
        self._count(dialogue, salvaged, broken)
        return salvaged

    def _count(self, dialogue: Dialogue, salvaged: Dialogue | None, broken: list[int]) -> None:
        summary = self.summary
        end = len(salvaged.turns) if salvaged else 0
        others = set(list_replies(dialogue, self.role)).difference(broken)
        kept = sum(place < end for place in others)
        summary.kept_replies += kept
        summary.lost_replies += len(others) - kept
        summary.broken_replies += len(broken)
        if salvaged is None:
            summary.rejected += 1
        elif broken:
            summary.changed += 1
            summary.wholly_masked += not kept
        else:
            summary.whole += 1
        speakers = [role_of(turn.speaker) for turn in dialogue.turns]
        if self.role is None and ASSISTANT in speakers:
            summary.other_than_assistant += sum(speakers[place] != ASSISTANT for place in broken)
