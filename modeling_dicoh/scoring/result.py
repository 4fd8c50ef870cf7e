"""What scoring says about one dialogue."""

from dataclasses import dataclass
from typing import Any

UNKNOWN_WORDS = (
    "unknown words: most of the text is not English that the model knows, so the scores mean little; "
    "for other languages, use --model multilingual"
)
TOO_SHORT = "no score: fewer than two utterances"
NO_REPLY_BY_ROLE = "no score: no reply by the chosen role"


@dataclass(frozen=True, slots=True)
class DialogueScore:
    """The scores of one dialogue.

    Attributes:
        id: The record's id; failing that, where it stands in the input.
        score: From 0 to 1: the geometric mean of the turn scores. ``None`` where there is no reply to score.
        turn_scores: For each message, the probability that it follows what came before it (for the first, that it
            opens a conversation); ``None`` for one that is not scored. The paper's head gives no list.
        weakest_turn: The index of the lowest-scoring reply.
        warnings: Reasons to distrust the scores, or why there are none.
    """

    id: str | int
    score: float | None
    turn_scores: list[float | None] | None
    weakest_turn: int | None
    warnings: list[str]

    @property
    def weakest_score(self) -> float | None:
        """The score of the weakest reply."""
        return None if self.turn_scores is None or self.weakest_turn is None else self.turn_scores[self.weakest_turn]

    def to_dict(self) -> dict[str, Any]:
        """The record that ``dicoh score`` writes."""
        return {name: getattr(self, name) for name in self.__slots__}
