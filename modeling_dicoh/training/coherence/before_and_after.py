"""Says whether tuning on ratings made a checkpoint better, so that it never gets worse in silence."""

import logging
import math
from collections.abc import Sequence

from dataset_scripts.ratings import DOUBTFUL

from ...evaluation.turn_ratings import RatedReplies, collect_rated_replies, compute_auc
from ...scoring.scorer import Scorer
from .corpus import Corpus
from .threshold import has_enough

logger = logging.getLogger(__name__)


def score_validation(scorer: Scorer, corpora: Sequence[Corpus]) -> RatedReplies:
    """Score the rated replies that are held out for validation."""
    return collect_rated_replies(scorer, [dialogue for corpus in corpora for dialogue in corpus.rated_validation])


def report_change(before: RatedReplies, after: RatedReplies) -> None:
    """Compare the starting checkpoint with the tuned one, or warn that the ratings are too few for that."""
    old, new = (compute_auc(replies.scores, replies.ratings, replies.weights) for replies in (before, after))
    broken, sound = (after.ratings < DOUBTFUL).sum(), (after.ratings > DOUBTFUL).sum()
    held_out = f"{broken:,} broken and {sound:,} sound held-out replies"
    change = f"the AUC went from {old:.3f} to {new:.3f}"
    if not has_enough(after.ratings):
        logger.warning(
            "The model may have got worse: %s are too few to tell%s. Before you rely on it, rate a new sheet from "
            "dicoh explain, and run dicoh evaluate on that with each model.",
            *(held_out, "" if math.isnan(old) else f" ({change})"),
        )
    elif round(new, 3) < round(old, 3):
        logger.warning("The model got worse: on %s, %s. Keep the old one, or rate more.", held_out, change)
    else:
        logger.info("On %s, %s.", held_out, change)
