"""Scores a chat one message at a time, as it goes on."""

from dataclasses import dataclass
from typing import Any

from dataset_scripts.errors import InputError
from dataset_scripts.limits import check_turns
from dataset_scripts.messages import (
    UNSPOKEN_ROLES,
    MessageError,
    Turn,
    find_spoken_places,
    list_utterances,
    read_message,
    read_speech,
    role_of,
    warn_of_unknown_parts,
)

from .chat_state import ChatState
from .result import BreakRule, Verdict, lay_out, summarize
from .runner import Runner


@dataclass(frozen=True, slots=True)
class LiveTurn:
    """What :meth:`LiveChat.add` says about one message.

    Attributes:
        turn: Its index among the chat's messages.
        score: Its turn score, from 0 to 1. ``None`` for a system prompt, tool traffic or an empty message.
        is_break: Whether it is a reply that counts, and is empty or scores below the checkpoint's threshold.
        reason: Why it is a break. ``None`` if it is not one, or if the checkpoint was not taught reasons.
    """

    turn: int
    score: float | None
    is_break: bool
    reason: str | None


class LiveChat:
    """One chat that is going on. :meth:`Scorer.live` makes it.

    Args:
        runner: The model. Many chats can share one.
        role: The side whose replies can be breaks. By default, every side's can.
    """

    def __init__(self, runner: Runner, role: str | None = None) -> None:
        self._runner, self._role = runner, role
        self._turns: list[Turn] = []
        self._has_assistant = False
        self._start()

    def _start(self) -> None:
        self._state = ChatState(self._runner)
        self._last_utterance: tuple[Turn, ...] = ()  # Empty before the opening.
        self._unspoken_since: list[Turn] = []

    def add(self, message: Any) -> LiveTurn:
        """Add a message, and return what :meth:`Scorer.score` would say of it in the chat so far.

        Args:
            message: A string, or a chat message in any form that ``score`` takes.

        Raises:
            InputError: If the message cannot be read. The chat then stays as it was.
        """
        turn = self._read(message)
        if not self._has_assistant and role_of(turn.speaker) == "assistant":
            self._has_assistant = True
            # Beside an assistant, a speaker who is named "system" turns out to have given a prompt.
            if any(before.spoken and role_of(before.speaker) in UNSPOKEN_ROLES for before in self._turns):
                self._start()
                for index, before in enumerate(self._turns):
                    self._judge(index, before)
        judged = self._judge(len(self._turns), turn)
        self._turns.append(turn)
        return judged

    def _read(self, message: Any) -> Turn:
        place = f"turn {len(self._turns)}"
        try:
            turn = read_speech(message) if type(message) is str else read_message(message, place)
            check_turns([turn])
        except InputError as error:
            raise error.at(place) from None
        except MessageError as error:
            raise InputError(str(error)) from None
        warn_of_unknown_parts([turn])
        return turn

    def _judge(self, index: int, turn: Turn) -> LiveTurn:
        if self._has_assistant and role_of(turn.speaker) in UNSPOKEN_ROLES:
            turn = turn._replace(spoken=False)
        # The rules for a whole dialogue are applied to this message and the utterance before it.
        layout = lay_out([*self._last_utterance, turn], self._role)
        scores, reasons = [1.0] * len(self._last_utterance), [0] * len(self._last_utterance)
        if find_spoken_places([turn]):
            utterances = list_utterances([*self._unspoken_since, turn], [len(self._unspoken_since)])
            score, reason = self._state.add(*utterances)
            scores.append(score)
            reasons.append(reason)
            self._last_utterance, self._unspoken_since = utterances, []
        else:
            self._unspoken_since.append(turn)

        config = self._runner.model.config
        verdict = Verdict(scores, reasons if config.reason_labels else None)
        result = summarize(index, layout, verdict, BreakRule(config.threshold, config.reason_labels))
        assert result.turn_scores is not None
        found = result.breaks[0]["reason"] if result.breaks else None
        return LiveTurn(index, result.turn_scores[-1], bool(result.breaks), found)
