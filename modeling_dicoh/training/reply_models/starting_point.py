"""Makes an untrained weighting model or Dual Encoder, with a vocabulary for its corpus."""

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
    table: Tensor  # (words, embedding) the starting vector of each token


def build_vocabulary(
    utterances: Iterable[str],
    recipe: ReplyRecipe,
    vectors: str | os.PathLike[str] | None,
    tagger: Tagger = tag_entities,
) -> Vocabulary:
    """Choose the corpus's most frequent words, and give each a starting vector.

    With pretrained vectors, only words that have one are chosen. The most frequent of the other pretrained words fill
    any room that is left.

    Args:
        utterances: The text of the corpus.
        recipe: Gives the vocabulary's size, and says whether the vectors are pretrained and entities are tagged.
        vectors: A file of word vectors to start from, in place of the default ones.
        tagger: Replaces named entities with tags.
    """
    tags: Sequence[str] = ()
    if recipe.model.entity_tags:
        tags = TAGS
        utterances = tagger(list(utterances))
    words = list_words_by_frequency(utterances)

    pretrained_rows: dict[str, int] = {}
    pretrained = torch.empty(0, recipe.embedding_size)
    if recipe.word_vectors != "random":
        tokenizer, pretrained = load_word_vectors(vectors)
        pretrained_rows = {word: row for word, row in tokenizer.get_vocab().items() if word not in RESERVED}
        words = [word for word in words if word in pretrained_rows]
        words += sorted(pretrained_rows, key=pretrained_rows.__getitem__)
    words = list(dict.fromkeys([*tags, *words]))[: recipe.vocabulary_size]
    return Vocabulary(build_tokenizer(words), _make_table(words, pretrained, pretrained_rows))


def _make_table(words: Sequence[str], pretrained: Tensor, pretrained_rows: dict[str, int]) -> Tensor:
    """Return a vector for each reserved token and each word: the pretrained one if there is one, or a random one."""
    noise = torch.randn(len(RESERVED) + len(words), pretrained.shape[1], generator=torch.Generator().manual_seed(0))
    table = (RANDOM_SPREAD * noise).half().float()  # Rounded, so that untrained vectors can be stored in float16.
    rows, sources = [], []
    for row, word in enumerate(words, start=len(RESERVED)):
        if word in pretrained_rows:
            rows.append(row)
            sources.append(pretrained_rows[word])
    table[rows] = pretrained[sources]
    return table


def create_pair_scorer(recipe: ReplyRecipe, vocabulary: Vocabulary, tagger: Tagger = tag_entities) -> PairScorer:
    """Make the recipe's model, untrained, with the vocabulary's word vectors."""
    model_class = MODEL_OF_TYPE[f"dicoh-{recipe.model.head}"]
    torch.manual_seed(recipe.seed)
    words, width = vocabulary.table.shape
    settings = recipe.model.model_dump(exclude={"head"})
    model = model_class(model_class.config_class(vocab_size=words, embedding_size=width, **settings))
    with torch.no_grad():
        model.get_input_embeddings().weight.copy_(vocabulary.table)
    return PairScorer(model, vocabulary.tokenizer, tagger)
