"""The ``dialogue-coherence`` pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from transformers import Pipeline

from .messages import Turn, find_spoken_places, match_role, read_messages
from .result import NO_ROLE_WITHOUT_TURN_SCORES, Layout, spread, summarize

# A pipeline is given no ids, and only the package has the vocabulary that tells unknown words.
OMITTED_FIELDS = ("id", "warnings")


@dataclass
class Conversation:
    """Keeps ``Pipeline`` from taking one dialogue's list for a batch, and from looking for tensors in it."""

    messages: list[Any]


class DialogueCoherencePipeline(Pipeline):
    """Scores a dialogue and each of its turns.

    A dialogue is a list of chat messages or a string with one utterance a line. A list of dialogues is a batch, and
    inside a batch a dialogue may also be a list of strings. ``role="assistant"`` counts only that side's replies.
    Each result has a ``label``, the scores that ``Scorer`` gives, and the predicted ``acts``.
    """

    _load_tokenizer = True  # type: ignore[assignment]
    _load_processor = _load_image_processor = _load_feature_extractor = False  # type: ignore[assignment]

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(inputs, list | tuple):
            if not inputs:
                return []
            inputs = _wrap(inputs) if isinstance(inputs[0], Mapping) else list(map(_wrap, inputs))
        return super().__call__(inputs, *args, **kwargs)

    def _sanitize_parameters(self, role: str | None = None) -> tuple[dict, dict, dict]:  # type: ignore[override]
        if role is None:
            return {}, {}, {}
        if not self.model.config.has_turn_scores:
            raise ValueError(NO_ROLE_WITHOUT_TURN_SCORES)
        return {}, {}, {"role": role}

    def preprocess(self, dialogue: Any) -> dict[str, Any]:  # type: ignore[override]
        messages = dialogue.split("\n") if isinstance(dialogue, str) else getattr(dialogue, "messages", dialogue)
        if not isinstance(messages, list):
            raise ValueError("a dialogue is a list of messages, or a string with one utterance a line.")
        turns = read_messages(messages)
        ids = []
        for place in find_spoken_places(turns):
            ids += [*self._tokenize(turns[place]), self.model.config.newline_token_id]
        # The model refuses a dialogue without words, so it gets a stand-in whose score is not used.
        return {"input_ids": torch.tensor([ids or [self.model.config.unk_token_id]]), "read": Conversation(list(turns))}

    def _tokenize(self, turn: Turn) -> list[int]:
        assert self.tokenizer is not None
        # A newline would end the utterance, and the tokenizer refuses lone surrogates, which JSON escapes can hold.
        line = " ".join(turn.text.split()).encode("utf-8", "replace").decode()
        return self.tokenizer(line)["input_ids"] or [self.model.config.unk_token_id]

    def _forward(self, inputs: dict[str, Any]) -> dict[str, Any]:  # type: ignore[override]
        output = self.model(inputs["input_ids"])
        tensors = {name: output[name] for name in ("logits", "turn_scores", "act_logits") if name in output}
        return tensors | {"read": inputs["read"]}

    def postprocess(self, output: dict[str, Any], role: str | None = None) -> dict[str, Any]:  # type: ignore[override]
        turns = output["read"].messages
        places = find_spoken_places(turns)
        if "turn_scores" in output:
            scores = output["turn_scores"][0, : len(places)].tolist()
        else:
            scores = output["logits"].double().sigmoid().item()
        result = summarize(0, Layout(len(turns), places, match_role(turns, role)), scores, is_unknown=False)
        fields = {name: value for name, value in result.to_dict().items() if name not in OMITTED_FIELDS}

        acts = None
        if "act_logits" in output:
            predicted = output["act_logits"][0, : len(places)].argmax(dim=1).tolist()
            acts = spread([self.model.config.act_labels[act] for act in predicted], places, len(turns))
        return {"label": "coherent", **fields, "acts": acts}


def _wrap(dialogue: Any) -> Any:
    if isinstance(dialogue, list | tuple):
        return Conversation(list(dialogue))
    return dialogue
