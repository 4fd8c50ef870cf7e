"""Serves this model on Hugging Face Inference Endpoints."""

from typing import Any

from transformers import pipeline


class EndpointHandler:
    def __init__(self, path: str = "") -> None:
        self.pipeline = pipeline("dialogue-coherence", model=path or ".", trust_remote_code=True)  # type: ignore[call-overload]

    def __call__(self, data: dict[str, Any]) -> list[dict[str, Any]]:
        """Return one result for each dialogue of ``data["inputs"]``. ``data["parameters"]`` may name a ``role``."""
        if data.get("inputs") is None:
            raise ValueError('the request has no "inputs". Send messages, or a string with one utterance a line.')
        results = self.pipeline(data["inputs"], role=(data.get("parameters") or {}).get("role"))
        return results if isinstance(results, list) else [results]
