"""Makes the model that a run starts with: a new one, or a checkpoint."""

import logging
import os
from collections.abc import Sequence
from typing import Any

import torch
from transformers import PreTrainedTokenizerFast

from dataset_scripts.errors import InputError
from dataset_scripts.ratings import REASONS

from ...model import DiCohConfig, DiCohForCoherence
from ...model.failure_signals import FailureSignals
from ...model.form_signals import encode_marks
from ...model.frozen_encoder import EncoderError, load_encoder
from ...model.modeling_coherence import choose_encoder
from ...storage.loading import load_checkpoint
from ...tokenization.glove import load_glove
from ...tokenization.subwords import build_subword_tokenizer
from ..recipe import Recipe
from .encoder_usage import Usage, find_usage
from .language_models import describe_language_model

logger = logging.getLogger(__name__)
ACT_WEIGHTS = ("act_head.", "loss_weights.")


def load_word_vectors(path: str | os.PathLike[str] | None) -> tuple[PreTrainedTokenizerFast, torch.Tensor]:
    """Load the vectors of a GloVe file, or those that ship."""
    if path is not None:
        return load_glove(path)
    shipped, tokenizer = load_checkpoint(None)
    return tokenizer, shipped.get_input_embeddings().weight.detach()


def _describe_signals(tokenizer: PreTrainedTokenizerFast) -> dict[str, Any]:
    """Return the entries of a config that give the turn head its failure signals and its reasons."""
    mark_ids = encode_marks(lambda marks: tokenizer(marks)["input_ids"], tokenizer.unk_token_id)
    return {"mark_ids": mark_ids, "reason_labels": REASONS}


def _list_settings(recipe: Recipe, tokenizer: PreTrainedTokenizerFast) -> dict[str, Any]:
    settings = recipe.model.model_dump(exclude={"window_tokens"})
    if settings.pop("signals"):
        settings |= _describe_signals(tokenizer)
    return _add_reader(settings | {"language_model": None}, recipe)


def _add_reader(settings: dict[str, Any], recipe: Recipe) -> dict[str, Any]:
    """Return a config's entries with the reader that a recipe asks for, if it asks for one."""
    if not recipe.model.language_model:
        return settings
    if not (settings["sentence_encoder"] and settings.get("mark_ids")):
        raise InputError(
            "a language_model goes beside a turn head with a sentence_encoder and signals, as in accurate."
        )
    name, earlier = recipe.model.language_model, settings["language_model"]
    revision = earlier["revision"] if earlier and earlier["name"] == name else None
    language_model = describe_language_model(name, recipe.model.window_tokens, revision)
    return settings | {"language_model": language_model, "reader_share": recipe.model.reader_share}


def create_model(
    recipe: Recipe, acts: Sequence[str], vectors: str | os.PathLike[str] | None, *, follows_encoder: bool = True
) -> tuple[DiCohForCoherence, PreTrainedTokenizerFast]:
    """Make an untrained model and its tokenizer. Without ``follows_encoder``, any encoder is mean-pooled."""
    if not choose_encoder(recipe.model).has_word_vectors:
        if vectors is not None:
            raise InputError("the recipe names a sentence encoder, which needs no word vectors. Leave out --vectors.")
        return _create_on_frozen_encoder(recipe, acts, follows_encoder)
    tokenizer, table = load_word_vectors(vectors)
    torch.manual_seed(recipe.seed)
    words, width = table.shape
    model = DiCohForCoherence(DiCohConfig(words, width, act_labels=acts, **_list_settings(recipe, tokenizer)))
    with torch.no_grad():
        model.get_input_embeddings().weight.copy_(table)
    return model, tokenizer


def _create_on_frozen_encoder(
    recipe: Recipe, acts: Sequence[str], follows_encoder: bool
) -> tuple[DiCohForCoherence, PreTrainedTokenizerFast]:
    name = str(recipe.model.sentence_encoder)
    if os.path.isdir(name):
        name = os.path.abspath(name)
    try:
        frozen = load_encoder(name, None, torch.device("cpu"))
        usage = find_usage(name, frozen) if follows_encoder else Usage()
        tokenizer, token_settings = build_subword_tokenizer(frozen.folder, usage.prefix)
    except EncoderError as error:
        raise InputError(f"{error}.") from error
    if frozen.model.config.is_encoder_decoder:
        raise InputError(f"{name}: this model has a decoder too. Name an encoder of BERT's kind.")
    settings = _list_settings(recipe, tokenizer) | token_settings
    settings["pooling"] = usage.pooling
    settings.update(sentence_encoder=name, encoder_sha256=frozen.digest, encoder_revision=frozen.revision)
    torch.manual_seed(recipe.seed)
    config = DiCohConfig(embedding_size=frozen.model.config.hidden_size, act_labels=acts, **settings)
    return DiCohForCoherence(config), tokenizer


def _identify_reading(language_model: dict[str, Any]) -> tuple[str, int]:
    return language_model["sha256"], language_model["window_tokens"]


def continue_model(
    start: DiCohForCoherence, tokenizer: PreTrainedTokenizerFast, recipe: Recipe, acts: Sequence[str]
) -> DiCohForCoherence:
    """Return a checkpoint's model, with an act head that fits the new dialogues and any parts that it lacked."""
    if start.config.head != recipe.model.head:
        raise InputError(
            f"the checkpoint has the {start.config.head} head and the recipe trains the {recipe.model.head} head. "
            "Leave out --recipe, or name one for that head."
        )
    if start.encoder.has_word_vectors and not choose_encoder(recipe.model).has_word_vectors:
        raise InputError("the checkpoint has word vectors and the recipe names a sentence encoder. Leave out --model.")
    if recipe.reader_only and not start.config.has_signals:
        raise InputError("the checkpoint lacks the failure signals, which a reader needs. Fine-tune it first.")
    settings, kept = start.config.to_dict(), start.state_dict()
    if not (acts and set(acts) <= set(start.config.act_labels)):
        if start.config.act_labels:
            # With no labels to hold it in place, the act head would drift from the encoder and report nonsense.
            logger.info("The checkpoint's acts are not those of these dialogues, so its act head is left out.")
        settings["act_labels"] = list(acts)
        kept = {name: tensor for name, tensor in kept.items() if not name.startswith(ACT_WEIGHTS)}
    if recipe.model.signals and not start.config.has_signals:
        settings |= _describe_signals(tokenizer)
    settings = _add_reader(settings, recipe)
    if start.reader and _identify_reading(settings["language_model"]) != _identify_reading(start.reader.settings):
        logger.warning("The recipe's language model or window is not the checkpoint's, so its reader starts afresh.")
        kept = {name: tensor for name, tensor in kept.items() if not name.startswith("reader.")}

    torch.manual_seed(recipe.seed)
    model = DiCohForCoherence(DiCohConfig.from_dict(settings))
    for module in model.modules():
        if isinstance(module, FailureSignals):
            module.silence()  # Those that the checkpoint has are loaded next.
    model.load_state_dict(model.state_dict() | kept)
    return model
