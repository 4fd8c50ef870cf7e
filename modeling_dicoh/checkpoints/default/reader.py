"""The reader: a small network that judges each reply from a frozen language model's states and the head's signals."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn.functional import gelu

from .configuration_dicoh import DiCohConfig
from .failure_signals import REPLY_FEATURES, Evidence, describe_replies, gather_evidence
from .folder import ENCODER_FOLDER, Files
from .frozen_encoder import EncoderError, FrozenEncoder, bundle, load_encoder, load_tokenizer
from .language_model import STATE_VIEWS, Reply, Script, read_replies, write_scripts
from .layers import Dense
from .packing import PackedDialogues, offsets_in
from .word_overlap import OVERLAP_FEATURES, WordOverlap, find_earlier_utterances

SUBFOLDER = f"{ENCODER_FOLDER}/language-model"
BUNDLED = f"./{SUBFOLDER}"  # How a saved config names a language model that lies in the checkpoint's folder.
SCALING_REPLIES = 8192  # The states are standardised by the first replies that training sees.
MOST_DEVIATIONS = 5.0  # Keeps a state that hardly varied in those from swamping the others in an unusual reply.


class Reader(nn.Module):
    """Gives a second opinion on replies. The turn head blends it with its own."""

    def __init__(self, config: DiCohConfig) -> None:
        super().__init__()
        self.config = config
        width, hidden = STATE_VIEWS * self.settings["width"], config.turn_hidden_size
        self.states = Dense(width, hidden)
        self.signals = Dense(OVERLAP_FEATURES + REPLY_FEATURES, hidden)
        self.dropout = nn.Dropout(config.dropout)
        self.output = Dense(hidden, 1)
        self.mean: Tensor
        self.variance: Tensor
        self.count: Tensor
        for name, size in (("mean", width), ("variance", width), ("count", 1)):
            self.register_buffer(name, torch.zeros(size))
        self.cache: Callable[[Sequence[Reply]], Tensor] | None = None  # Stands in for `read` during training.

    @property
    def settings(self) -> dict[str, Any]:
        assert self.config.language_model is not None
        return self.config.language_model

    @property
    def name(self) -> str:
        """The language model's Hub id, or the absolute path of its folder."""
        return self.settings["name"]

    def describe(self) -> str:
        """Say for the card which language model this stands on."""
        if os.path.isabs(self.name):
            return f"the frozen language model in `{SUBFOLDER}/`, which has a licence of its own"
        return f"the frozen language model `{self.name}`, which is fetched on first use and has a licence of its own"

    def set_source(self, folder: Path) -> None:
        if self.name == BUNDLED:
            self.config.language_model = self.settings | {"name": str(folder / SUBFOLDER)}

    def complete_files(self, files: Files, config: Any) -> None:
        """Copy a language model that is not from the Hub into the checkpoint."""
        if os.path.isabs(self.name):
            bundle(self.load_frozen().folder, SUBFOLDER, files)
            config.language_model = self.settings | {"name": BUNDLED}

    def load_frozen(self) -> FrozenEncoder:
        """Return the language model, fetching it on first use."""
        frozen = load_encoder(self.name, self.settings["revision"], self.mean.device, self.settings["layers"])
        if frozen.digest != self.settings["sha256"]:
            raise EncoderError(f"the language model {self.name} has changed since it was trained on. Train again")
        return frozen

    def read(self, replies: Sequence[Reply]) -> Tensor:
        """Return the language model's states, ``(replies, STATE_VIEWS, width)``."""
        window_tokens, opening_id = self.settings["window_tokens"], self.settings["opening_token_id"]
        return read_replies(self.load_frozen().model, replies, window_tokens, opening_id)

    def forward(self, batch: PackedDialogues, turns: Tensor) -> Tensor:
        """Return the logit that each of ``turns``, which are indices among the batch's turns, is a sound reply."""
        evidence = gather_evidence(batch, self.config)
        replies = self._lay_out(batch, goes_on=evidence.is_same_speaker[:, 0])
        return self._judge(batch, evidence, turns, [replies[turn] for turn in turns.tolist()])

    def _judge(self, batch: PackedDialogues, evidence: Evidence, turns: Tensor, replies: Sequence[Reply]) -> Tensor:
        earlier = find_earlier_utterances(batch)[turns]
        overlap, edits = WordOverlap(batch, self.config).features(batch.turns[turns], turns, earlier)
        signals = torch.cat([overlap, describe_replies(evidence, batch.turns[turns], turns, earlier, edits)], dim=1)

        read = self.cache or self.read
        states = read(replies).flatten(1).float()
        if self.training:
            self.update_scaling(states)
        states = ((states - self.mean) / (self.variance + 1e-6).sqrt()).clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        dtype = self.output.weight.dtype
        hidden = gelu(self.states(states.to(dtype)) + self.signals(signals.to(dtype)))
        return self.output(self.dropout(hidden))[:, 0].float()

    def judge_every_turn(self, batch: PackedDialogues) -> Tensor:
        """Return a logit for each of the batch's turns. That of an opening, which is no reply, is zero."""
        logits = torch.zeros(len(batch.turns), device=batch.turns.device)
        replies = offsets_in(batch.dialogue_lengths).nonzero()[:, 0]
        return logits.index_copy(0, replies, self(batch, replies)) if len(replies) else logits

    def judge_last_turn(self, batch: PackedDialogues, text: str, script: Script) -> Tensor:
        """Add the ``text`` of the batch's last turn to a live chat's ``script``, and return that turn's logit."""
        evidence = gather_evidence(batch, self.config)
        tokenizer = load_tokenizer(self.load_frozen().folder)
        replies = write_scripts(tokenizer, [[(text, bool(evidence.is_same_speaker[-1, 0]))]], script)
        last = torch.tensor([len(batch.turns) - 1], device=batch.turns.device)
        return self._judge(batch, evidence, last, replies)

    def _lay_out(self, batch: PackedDialogues, goes_on: Tensor) -> list[Reply]:
        assert batch.texts is not None
        dialogues, lengths = [], batch.dialogue_lengths.tolist()
        for utterances, flags in zip(batch.turns.split(lengths), goes_on.split(lengths), strict=True):
            texts = [batch.texts[utterance] for utterance in utterances.tolist()]
            dialogues.append(list(zip(texts, flags.tolist(), strict=True)))
        return write_scripts(load_tokenizer(self.load_frozen().folder), dialogues)

    def update_scaling(self, states: Tensor) -> None:
        """Count a step's states into their mean and variance. Every process must call this at every step."""
        if self.count >= SCALING_REPLIES:
            return
        new = torch.stack([states.double().pow(power).sum(dim=0) for power in range(3)])
        if distributed.is_available() and distributed.is_initialized():
            distributed.all_reduce(new)
        mean = self.mean.double()
        count, total, squares = new + self.count * torch.stack([mean**0, mean, self.variance + mean**2])
        self.count.copy_(count[:1])
        self.mean.copy_(total / count.clamp(min=1))
        self.variance.copy_((squares / count.clamp(min=1) - (total / count.clamp(min=1)) ** 2).clamp(min=0))
