"""The model that a run starts with: a new one, or a checkpoint."""

import logging
import os
from collections.abc import Sequence

import torch
from transformers import PreTrainedTokenizerFast

from dataset_scripts.errors import InputError

from ...model import DiCohConfig, DiCohForCoherence
from ...model.frozen_encoder import EncoderError, load_encoder
from ...storage.loading import load_checkpoint
from ...tokenization.glove import load_glove
from ...tokenization.subwords import build_subword_tokenizer
from ..recipe import Recipe

logger = logging.getLogger(__name__)
ACT_WEIGHTS = ("act_head.", "loss_weights.")


def load_word_vectors(path: str | os.PathLike[str] | None) -> tuple[PreTrainedTokenizerFast, torch.Tensor]:
    """The vectors of a GloVe file, or those that ship."""
    if path is not None:
        return load_glove(path)
    shipped, tokenizer = load_checkpoint(None)
    return tokenizer, shipped.get_input_embeddings().weight.detach()


def create_model(
    recipe: Recipe, acts: Sequence[str], vectors: str | os.PathLike[str] | None
) -> tuple[DiCohForCoherence, PreTrainedTokenizerFast]:
    if recipe.model.sentence_encoder:
        if vectors is not None:
            raise InputError("the recipe names a sentence encoder, which needs no word vectors. Leave out --vectors.")
        return _on_sentence_encoder(recipe, acts, recipe.model.sentence_encoder)
    tokenizer, table = load_word_vectors(vectors)
    torch.manual_seed(recipe.seed)
    words, width = table.shape
    model = DiCohForCoherence(DiCohConfig(words, width, act_labels=acts, **recipe.model.model_dump()))
    with torch.no_grad():
        model.get_input_embeddings().weight.copy_(table)
    return model, tokenizer


def _on_sentence_encoder(
    recipe: Recipe, acts: Sequence[str], name: str
) -> tuple[DiCohForCoherence, PreTrainedTokenizerFast]:
    name = os.path.abspath(name) if os.path.isdir(name) else name
    try:
        encoder, digest = load_encoder(name, torch.device("cpu"))
        tokenizer, tokens = build_subword_tokenizer(name)
    except EncoderError as error:
        raise InputError(f"{error}.") from error
    if encoder.config.is_encoder_decoder:
        raise InputError(f"{name}: this model has a decoder too. Name an encoder of BERT's kind.")
    settings = recipe.model.model_dump() | tokens
    settings.update(sentence_encoder=name, encoder_sha256=digest)
    torch.manual_seed(recipe.seed)
    config = DiCohConfig(embedding_size=encoder.config.hidden_size, act_labels=acts, **settings)
    return DiCohForCoherence(config), tokenizer


def continue_model(start: DiCohForCoherence, recipe: Recipe, acts: Sequence[str]) -> DiCohForCoherence:
    """A checkpoint's model, with an act head that fits the new dialogues."""
    if start.config.head != recipe.model.head:
        raise InputError(
            f"the checkpoint has the {start.config.head} head and the recipe trains the {recipe.model.head} head. "
            "Leave out --recipe, or name one for that head."
        )
    if recipe.model.sentence_encoder and not start.config.sentence_encoder:
        raise InputError("the checkpoint has word vectors and the recipe names a sentence encoder. Leave out --model.")
    if acts and set(acts) <= set(start.config.act_labels):
        return start
    if start.config.act_labels:
        # With no labels to hold it in place, the act head would drift from the encoder and report nonsense.
        logger.info("The checkpoint's acts are not those of these dialogues, so its act head is left out.")
    torch.manual_seed(recipe.seed)
    model = DiCohForCoherence(DiCohConfig.from_dict(start.config.to_dict() | {"act_labels": list(acts)}))
    kept = {name: tensor for name, tensor in start.state_dict().items() if not name.startswith(ACT_WEIGHTS)}
    model.load_state_dict(model.state_dict() | kept)
    return model
