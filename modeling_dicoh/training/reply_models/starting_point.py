"""An untrained weighting model or Dual Encoder, with a vocabulary for its corpus."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerFast

from ...model import MODEL_OF_TYPE
from ...reply_models.entities import TAGS, Tagger, tag_entities
from ...reply_models.preprocessing import list_words_by_frequency
from ...reply_models.scorer import PairScorer
from ...tokenization.glove import RESERVED, build_tokenizer
from ..coherence.starting_point import load_word_vectors
from ..recipe import ReplyRecipe

RANDOM_SPREAD = 0.3  # Near that of GloVe's values.


class Vocabulary(NamedTuple):
    tokenizer: PreTrainedTokenizerFast
    table: Tensor


def build_vocabulary(
    utterances: Iterable[str],
    recipe: ReplyRecipe,
    vectors: str | os.PathLike[str] | None,
    tagger: Tagger = tag_entities,
) -> Vocabulary:
    """The corpus's most frequent words. With GloVe, those that have a vector, and then GloVe's own most frequent."""
    tags: Sequence[str] = TAGS if recipe.model.entity_tags else ()
    words = list_words_by_frequency(tagger(list(utterances)) if tags else utterances)
    known: dict[str, int] = {}
    table = torch.empty(0, recipe.embedding_size)
    if recipe.word_vectors != "random":
        tokenizer, table = load_word_vectors(vectors)
        known = {word: row for word, row in tokenizer.get_vocab().items() if word not in RESERVED}
        words = [word for word in words if word in known] + sorted(known, key=known.__getitem__)
    words = list(dict.fromkeys([*tags, *words]))[: recipe.vocabulary_size]
    noise = torch.randn(len(RESERVED) + len(words), table.shape[1], generator=torch.Generator().manual_seed(0))
    own = (RANDOM_SPREAD * noise).half().float()
    rows = {row: known[word] for row, word in enumerate(words, start=len(RESERVED)) if word in known}
    own[list(rows)] = table[list(rows.values())]
    return Vocabulary(build_tokenizer(words), own)


def create_pair_scorer(recipe: ReplyRecipe, vocabulary: Vocabulary, tagger: Tagger = tag_entities) -> PairScorer:
    kind = MODEL_OF_TYPE[f"dicoh-{recipe.model.head}"]
    torch.manual_seed(recipe.seed)
    words, width = vocabulary.table.shape
    model = kind(kind.config_class(vocab_size=words, embedding_size=width, **recipe.model.model_dump(exclude={"head"})))
    with torch.no_grad():
        model.get_input_embeddings().weight.copy_(vocabulary.table)
    return PairScorer(model, vocabulary.tokenizer, tagger)
