"""The ``dialogue-coherence`` pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from transformers import Pipeline

from .verdict import spread, verdict

# The package's readers know many more forms; this file must stand alone, and takes the Hub's own chat form.
UNSPOKEN_ROLES = ("system", "developer", "tool", "function")


@dataclass
class Conversation:
    """Keeps ``Pipeline`` from taking one dialogue's list for a batch."""

    messages: list[Any]


def _text(message: Any) -> str:
    if isinstance(message, Mapping) and "role" in message:
        message = None if message["role"] in UNSPOKEN_ROLES else message.get("content")
        if isinstance(message, list):
            message = " ".join(part.get("text") or "" for part in message)
    if not isinstance(message, str | None):
        raise ValueError('a turn is a string, or a message with "role" and "content".')
    return " ".join((message or "").split())


class DialogueCoherencePipeline(Pipeline):
    """Scores a dialogue and each of its turns.

    A dialogue is a list of chat messages or a string with one utterance a line. A list of dialogues is a batch, and
    inside a batch a dialogue may also be a list of strings. ``role="assistant"`` counts only that side's replies.
    Each result has ``label``, ``score``, ``turn_scores``, ``weakest_turn`` and ``acts``.
    """

    _load_tokenizer = True  # type: ignore[assignment]
    _load_processor = _load_image_processor = _load_feature_extractor = False  # type: ignore[assignment]

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(inputs, list | tuple):
            if not inputs:
                return []
            if isinstance(inputs[0], Mapping):
                inputs = Conversation(list(inputs))
            else:
                inputs = [Conversation(list(own)) if isinstance(own, list | tuple) else own for own in inputs]
        return super().__call__(inputs, *args, **kwargs)

    def _sanitize_parameters(self, role: str | None = None) -> tuple[dict, dict, dict]:  # type: ignore[override]
        return {}, {}, {} if role is None else {"role": role}

    def preprocess(self, dialogue: Any) -> dict[str, Any]:  # type: ignore[override]
        assert self.tokenizer is not None
        messages = dialogue.split("\n") if isinstance(dialogue, str) else getattr(dialogue, "messages", dialogue)
        if not isinstance(messages, list):
            raise ValueError("a dialogue is a list of messages, or a string with one utterance a line.")
        words = self.tokenizer([_text(message) for message in messages] or [""])["input_ids"]
        config = self.model.config
        # The model refuses a dialogue without words, so it gets a stand-in whose score is not used.
        ids = [token for own in words if own for token in (*own, config.newline_token_id)] or [config.unk_token_id]
        turns = {
            "places": [place for place, own in enumerate(words) if own],
            "roles": [message.get("role") if isinstance(message, Mapping) else None for message in messages],
        }
        return {"input_ids": torch.tensor([ids]), "turns": turns}

    def _forward(self, inputs: dict[str, Any]) -> dict[str, Any]:  # type: ignore[override]
        output = self.model(inputs["input_ids"])
        return {name: output[name] for name in ("logits", "turn_scores", "act_logits") if name in output} | {
            "turns": inputs["turns"]
        }

    def postprocess(self, output: dict[str, Any], role: str | None = None) -> dict[str, Any]:  # type: ignore[override]
        places, roles = output["turns"]["places"], output["turns"]["roles"]
        result: dict[str, Any] = {
            "label": "coherent",
            "score": None,
            "turn_scores": None,
            "weakest_turn": None,
            "acts": None,
        }
        if "turn_scores" in output:
            scores = output["turn_scores"][0, : len(places)].tolist()
            result["score"], weakest = verdict(scores, None if role is None else [roles[p] == role for p in places])
            result["turn_scores"] = spread(scores, places, len(roles))
            result["weakest_turn"] = None if weakest is None else places[weakest]
        elif role is not None:
            raise ValueError("the paper's head scores whole dialogues, so no role can be chosen.")
        elif len(places) > 1:
            result["score"] = output["logits"].double().sigmoid().item()
        if "act_logits" in output:
            acts = output["act_logits"][0, : len(places)].argmax(dim=1).tolist()
            result["acts"] = spread([self.model.config.act_labels[act] for act in acts], places, len(roles))
        return result
