"""Predicting dialogue acts: the measure, the model's predictions and the SVM-BoW baseline."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from transformers import PreTrainedTokenizerFast

from dataset_scripts.messages import Turn
from dataset_scripts.perturbed.pairs import PairGroup

from ...scoring.batching import make_batches
from ...scoring.scorer import Scorer
from ...tokenization.lexicon import Lexicon

ActPredictor = Callable[[list[str]], Sequence[str]]
SVM_COSTS = (0.03, 0.1, 0.3, 1.0)


def act_f1(predict: ActPredictor, groups: Iterable[PairGroup]) -> float:
    """F1 (%) on the labelled utterances of the originals, weighted by each act's support as in the authors' code."""
    turns = [turn for group in groups for turn in group.original if turn.act is not None]
    predicted = predict([turn.text for turn in turns])
    return 100 * float(f1_score([turn.act for turn in turns], predicted, average="weighted", zero_division=0))


def model_acts(scorer: Scorer, texts: list[str]) -> list[str]:
    acts = []
    for batch in make_batches(([Turn(text)] for text in texts), lambda turns: turns):
        acts += scorer.run(batch)[1]["act_logits"].argmax(dim=1).tolist()
    return [scorer.model.config.act_labels[act] for act in acts]


def svm_bow(
    tokenizer: PreTrainedTokenizerFast, train: Sequence[PairGroup], validation: Sequence[PairGroup], seed: int = 0
) -> ActPredictor:
    """A linear SVM on tf-idf unigrams. An utterance counts as often as the training pairs hold it."""
    uses = Counter(
        (turn.text, turn.act)
        for group in train
        for perturbed in group.perturbed
        for turn in (*group.original, *perturbed)
        if turn.act is not None
    )
    texts, acts = zip(*uses, strict=True)
    scale = len(uses) / uses.total()
    weights = [count * scale for count in uses.values()]
    lexicon = Lexicon(tokenizer)
    # The networks' own tokens: scikit-learn's would drop the question mark.
    unigrams = partial(TfidfVectorizer, analyzer=lambda text: lexicon.encode([text])[0])
    fits = [
        make_pipeline(unigrams(), LinearSVC(C=cost, random_state=seed))
        .fit(texts, acts, linearsvc__sample_weight=weights)
        .predict
        for cost in SVM_COSTS
    ]
    return max(fits, key=lambda predict: act_f1(predict, validation))
