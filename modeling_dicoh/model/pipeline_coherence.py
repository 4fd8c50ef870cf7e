"""The ``dialogue-coherence`` pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from transformers import Pipeline

from .configuration_dicoh import UNFITTED_THRESHOLD
from .messages import Turn, find_spoken_places, list_utterances, number_speakers, read_messages, warn_of_unknown_parts
from .packing import TOOL_SPEAKER, UNNAMED
from .result import NO_ROLE_WITHOUT_TURN_SCORES, BreakRule, Verdict, lay_out, spread, summarize
from .speaker_labels import read_dialogue_text

# A pipeline is given no ids, and only the package has the vocabulary that tells unknown words.
OMITTED_FIELDS = ("id", "warnings")


@dataclass
class Conversation:
    """Keeps ``Pipeline`` from taking one dialogue's list for a batch, and from looking for tensors in it."""

    messages: list[Any]


class DialogueCoherencePipeline(Pipeline):
    """Scores a dialogue and each of its turns.

    A dialogue is a list of chat messages or a string: a transcript, or one utterance a line. A list of dialogues is a
    batch, and inside a batch a dialogue may also be a list of strings. ``role="assistant"`` counts only that side's
    replies. Each result has a ``label``, the scores and ``breaks`` that ``Scorer`` gives, and the predicted ``acts``.
    """

    _load_tokenizer = True  # type: ignore[assignment]
    _load_processor = _load_image_processor = _load_feature_extractor = False  # type: ignore[assignment]

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(inputs, list | tuple):
            if not inputs:
                return []
            is_one_dialogue = isinstance(inputs[0], Mapping) or hasattr(inputs[0], "model_dump")
            inputs = _wrap(inputs) if is_one_dialogue else list(map(_wrap, inputs))
        return super().__call__(inputs, *args, **kwargs)

    @property
    def _has_signals(self) -> bool:
        return getattr(self.model.config, "has_signals", False)  # The model may run on an older folder's own code.

    def _sanitize_parameters(self, role: str | None = None) -> tuple[dict, dict, dict]:  # type: ignore[override]
        if role is None:
            return {}, {}, {}
        if not self.model.config.has_turn_scores:
            raise ValueError(NO_ROLE_WITHOUT_TURN_SCORES)
        return {}, {}, {"role": role}

    def read(self, dialogue: Any) -> tuple[Turn, ...]:
        """Return the turns of one dialogue, as a result counts them."""
        messages = getattr(dialogue, "messages", dialogue)
        if not isinstance(messages, str | list):
            raise ValueError("a dialogue is a list of messages, or a string with one utterance a line.")
        return read_dialogue_text(messages) if isinstance(messages, str) else read_messages(messages)

    def preprocess(self, dialogue: Any) -> dict[str, Any]:  # type: ignore[override]
        turns = self.read(dialogue)
        warn_of_unknown_parts(turns)
        utterances = list_utterances(turns, find_spoken_places(turns))
        lines = []
        for turn, speaker in zip(utterances, number_speakers(utterances), strict=True):
            if turn.tool_result and self._has_signals:
                lines.append((turn.tool_result, TOOL_SPEAKER))
            lines.append((turn.text, speaker))

        # The model refuses a dialogue without words, so it gets a stand-in whose score is not used.
        lines = lines or [("", UNNAMED)]
        input_ids, speaker_ids = [], []
        for text, speaker in lines:
            ids = [*self._tokenize(text), self.model.config.newline_token_id]
            input_ids += ids
            speaker_ids += [speaker] * len(ids)
        tensors = {"input_ids": torch.tensor([input_ids]), "speaker_ids": torch.tensor([speaker_ids])}
        return {**tensors, "read": Conversation(list(turns)), "lines": Conversation([text for text, _ in lines])}

    def _tokenize(self, text: str) -> list[int]:
        assert self.tokenizer is not None
        # A newline would end the utterance, and the tokenizer refuses lone surrogates, which JSON escapes can hold.
        line = " ".join(text.split()).encode("utf-8", "replace").decode()
        return self.tokenizer(line)["input_ids"] or [self.model.config.unk_token_id]

    def _forward(self, inputs: dict[str, Any]) -> dict[str, Any]:  # type: ignore[override]
        extras = {"speaker_ids": inputs["speaker_ids"]} if self._has_signals else {}
        if getattr(self.model, "reader", None):
            batched = inputs["lines"] if isinstance(inputs["lines"], list) else [inputs["lines"]]
            extras["texts"] = [text for lines in batched for text in lines.messages]
        output = self.model(inputs["input_ids"], **extras)
        names = ("logits", "turn_scores", "act_logits", "reason_logits")
        tensors = {name: output[name] for name in names if name in output}
        return tensors | {"read": inputs["read"]}

    def postprocess(self, output: dict[str, Any], role: str | None = None) -> dict[str, Any]:  # type: ignore[override]
        turns = output["read"].messages
        config, layout = self.model.config, lay_out(turns, role)
        places, reasons = layout.places, None
        if "reason_logits" in output:
            reasons = output["reason_logits"][0, : len(places)].argmax(dim=1).tolist()
        if "turn_scores" in output:
            scores = output["turn_scores"][0, : len(places)].tolist()
        else:
            scores = output["logits"].double().sigmoid().item()
        rule = BreakRule(getattr(config, "threshold", UNFITTED_THRESHOLD), getattr(config, "reason_labels", ()))
        result = summarize(0, layout, Verdict(scores, reasons), rule)
        fields = {name: value for name, value in result.to_dict().items() if name not in OMITTED_FIELDS}

        acts = None
        if "act_logits" in output:
            predicted = output["act_logits"][0, : len(places)].argmax(dim=1).tolist()
            acts = spread([config.act_labels[act] for act in predicted], places, len(turns))
        return {"label": "coherent", **fields, "acts": acts}


def _wrap(dialogue: Any) -> Any:
    if isinstance(dialogue, list | tuple):
        return Conversation(list(dialogue))
    return dialogue
