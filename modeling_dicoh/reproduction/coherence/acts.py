"""Predicts dialogue acts with a network or with the SVM-BoW baseline, and measures the predictions."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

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


def measure_act_f1(predict: ActPredictor, groups: Iterable[PairGroup]) -> float:
    """Return the F1 (%) on the labelled utterances of the originals.

    Each act is weighted by its support, as in the authors' code.
    """
    texts, acts = [], []
    for group in groups:
        for turn in group.original:
            if turn.act is not None:
                texts.append(turn.text)
                acts.append(turn.act)
    return 100 * float(f1_score(acts, predict(texts), average="weighted", zero_division=0))


def predict_acts(scorer: Scorer, texts: list[str]) -> list[str]:
    """Return the act that a network gives to each utterance, seen without its context."""
    dialogues = ([Turn(text)] for text in texts)
    act_ids = []
    for batch in make_batches(dialogues, lambda turns: turns):
        _, output = scorer.run(batch)
        act_ids += output["act_logits"].argmax(dim=1).tolist()
    return [scorer.model.config.act_labels[act_id] for act_id in act_ids]


def train_svm_bow(
    tokenizer: PreTrainedTokenizerFast, train: Sequence[PairGroup], validation: Sequence[PairGroup], seed: int = 0
) -> ActPredictor:
    """Train a linear SVM on tf-idf unigrams, and return its function from utterances to acts.

    Args:
        tokenizer: The networks' tokenizer. That of scikit-learn would drop the question mark.
        train: The pairs to learn from. An utterance counts as often as they hold it.
        validation: The pairs that choose the SVM's cost.
        seed: The seed of the solver.
    """
    counts = _count_labelled_utterances(train)
    texts, acts = zip(*counts, strict=True)
    scale = len(counts) / counts.total()
    weights = [count * scale for count in counts.values()]
    lexicon = Lexicon(tokenizer)

    predictors = []
    for cost in SVM_COSTS:
        unigrams = TfidfVectorizer(analyzer=lambda text: lexicon.encode([text])[0])
        pipeline = make_pipeline(unigrams, LinearSVC(C=cost, random_state=seed))
        pipeline.fit(texts, acts, linearsvc__sample_weight=weights)
        predictors.append(pipeline.predict)
    return max(predictors, key=lambda predict: measure_act_f1(predict, validation))


def _count_labelled_utterances(groups: Sequence[PairGroup]) -> Counter[tuple[str, str]]:
    """Count each text with its act, on both sides of every pair."""
    counts: Counter[tuple[str, str]] = Counter()
    for group in groups:
        for perturbed in group.perturbed:
            for turn in (*group.original, *perturbed):
                if turn.act is not None:
                    counts[turn.text, turn.act] += 1
    return counts
