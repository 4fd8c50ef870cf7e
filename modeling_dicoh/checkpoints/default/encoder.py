"""What every kind of encoder offers. The rest of the package asks these questions, and never which kind it has."""

from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from torch import Tensor, nn

from .folder import Files

COSINE_SCALE = 4.0  # Brings cosines and unit vectors to the scale of the other features.


class Utterances(NamedTuple):
    """What the heads know of each distinct utterance."""

    vectors: Tensor  # (utterances, 2 * hidden)
    ends: Tensor  # (utterances, 2 * hidden) how it begins and how it ends
    means: Tensor  # (utterances, embedding) unit vectors for what it is about
    word_attention: Tensor | None  # (words,)


class Encoder(nn.Module):
    """Turns a batch's tokens into :class:`Utterances`.

    To add a kind, subclass this or ``SentenceEncoder``, and list the class in ``modeling_coherence.ENCODERS``.
    """

    # With word vectors, the checkpoint holds the whole encoder and a tokenizer of whole words. Without them, it holds
    # a head on a frozen pretrained model, whose subwords it reads and whose output can be cached.
    has_word_vectors: ClassVar[bool]

    @staticmethod
    def fits(settings: Any) -> bool:
        """Tell whether a config, or the ``model`` of a recipe, asks for this kind."""
        raise NotImplementedError

    def get_input_embeddings(self) -> nn.Module:
        raise NotImplementedError

    def describe(self) -> str:
        """Say for the card what the trained parameters stand on."""
        raise NotImplementedError

    def fetch_pretrained(self) -> Path | None:
        """Fetch the pretrained model that this encoder stands on, if there is one, and return its folder."""
        return None

    def set_source(self, folder: Path) -> None:
        """Note the folder that the checkpoint was loaded from."""

    def complete_files(self, files: Files, config: Any) -> None:
        """Add what a saved checkpoint needs besides the weights, and change the config that is saved to match."""
