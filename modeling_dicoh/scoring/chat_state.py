"""Keeps what the model needs of a chat's past, so that one more utterance costs the same however long the chat is."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor

from dataset_scripts.messages import Turn, role_of

from ..model.encoder import Utterances
from ..model.language_model import Script
from ..model.packing import NO_TOOL_RESULT, UNNAMED, PackedDialogues, flatten, pack
from ..model.turn_head import TurnHead
from ..model.word_overlap import CONTEXT_TURNS
from .runner import Runner


class Encoded(NamedTuple):
    """An utterance or a tool's result, encoded once."""

    tokens: Sequence[int]
    rows: tuple[Tensor, ...]  # Its row of `vectors`, `ends` and `means`.
    speaker: int


class ChatState:
    """The last few utterances of a chat, and a summary of all the others.

    Four things reach further back than those: the state of the dialogue's LSTM, the phrases that were used, the
    latest tool result and, for a reader, the script that its language model reads.
    """

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._recent: list[Encoded] = []
        self._tool_result: Encoded | None = None
        self._speakers: dict[str | None, int] = {None: UNNAMED}
        self._phrases: set[tuple[int | None, ...]] = set()
        self._lstm_state: tuple[Tensor, Tensor] | None = None
        self._script = Script([])

    def add(self, turn: Turn) -> tuple[float, int]:
        """Take the next utterance, and return its score and the index of its likeliest reason."""
        model = self._runner.model
        with self._runner.computing():
            speaker = self._speakers.setdefault(role_of(turn.speaker), len(self._speakers))
            new = self._encode(turn.text, speaker)
            follows_tool = bool(turn.tool_result) and model.config.has_signals
            if follows_tool:
                self._tool_result = self._encode(turn.tool_result, UNNAMED)
            self._recent = [*self._recent[-CONTEXT_TURNS:], new]
            utterances, batch = self._pack(self._note_phrases(new.tokens), follows_tool)

            reader_logits = None
            if model.reader:
                reader_logits = model.reader.judge_last_turn(batch, turn.text, self._script)
            return self._judge_last_turn(utterances, batch, reader_logits)

    @property
    def _head(self) -> TurnHead:
        return cast(TurnHead, self._runner.model.head)

    def _judge_last_turn(
        self, utterances: Utterances, batch: PackedDialogues, reader_logits: Tensor | None
    ) -> tuple[float, int]:
        head, last = self._head, len(batch.turns) - 1
        reading = head.read(utterances, batch, self._advance_lstm)
        if last == 0:
            return float(head.judge_openings(reading, batch.turns).sigmoid()), 0
        verdict = head.judge(reading, batch.turns[last:], batch.turns.new_tensor([last]))
        reason = int(verdict[0, 1:].argmax()) if head.reasons else 0
        return float(head.calibrate(verdict[:, 0], reader_logits).sigmoid()), reason

    def _encode(self, text: str, speaker: int) -> Encoded:
        model = self._runner.model
        batch = pack([[text]], self._runner.lexicon.encode)
        vectors, ends, means, _ = model.encoder(batch.to(model.device))
        return Encoded(batch.words.tolist(), (vectors, ends, means), speaker)

    def _pack(self, said_before: Tensor, follows_tool: bool) -> tuple[Utterances, PackedDialogues]:
        """Return the recent utterances as one dialogue. Only what the model says of its last turn is right."""
        held = [self._tool_result, *self._recent] if self._tool_result else self._recent
        words, lengths = flatten([encoded.tokens for encoded in held])
        turns = torch.arange(len(held) - len(self._recent), len(held))
        tool_results = torch.full_like(turns, NO_TOOL_RESULT)
        if self._tool_result:  # It is utterance 0. An older one is put before the first turn, and holds from there.
            tool_results[-1 if follows_tool else 0] = 0
        speakers = torch.tensor([encoded.speaker for encoded in self._recent])
        said_before = torch.nn.functional.pad(said_before, (len(words) - len(said_before), 0))
        batch = PackedDialogues(
            words, lengths, turns, torch.tensor([len(turns)]), speakers, tool_results, said_before=said_before
        )
        vectors, ends, means = map(torch.cat, zip(*(encoded.rows for encoded in held), strict=True))
        return Utterances(vectors, ends, means, None), batch.to(self._runner.model.device)

    def _note_phrases(self, tokens: Sequence[int]) -> Tensor:
        """Remember the new utterance's phrases. Tell for each of its tokens whether the one ending there is known."""
        phrases = list(zip((None, None, *tokens), (None, *tokens), tokens, strict=False))
        said_before = torch.tensor([phrase in self._phrases for phrase in phrases])
        self._phrases.update(phrases)
        return said_before

    def _advance_lstm(self, vectors: Tensor, turns: Tensor, _: Tensor) -> Tensor:
        """Stand in for the dialogue's LSTM, and read only the last turn. All the others get the state before it."""
        lstm = self._head.dialogue.lstm
        weights = cast(list[Tensor], lstm.all_weights[0])
        before = self._lstm_state or (weights[0].new_zeros(1, lstm.hidden_size),) * 2
        # The layer's own kernel would rearrange its weights first, which takes longer than one step does.
        with torch.autocast(vectors.device.type, enabled=False):
            self._lstm_state = torch.lstm_cell(vectors[-1:].to(weights[0].dtype), before, *weights)
        return before[0].expand(len(turns), -1)
