"""What the model saw in a dialogue: each turn's score, its act and the words that it attended to."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.messages import Turn, role_of

from ..scoring.result import DialogueScore, spread
from ..scoring.scorer import Scorer
from ..storage.shipped import RECOMMENDED_TURN_SCORE

HISTOGRAM_BINS = 20


@dataclass(frozen=True)
class ExplainedTurn:
    turn: Turn
    score: float | None
    act: str | None
    weight: float | None  # The paper's head's attention on the turn.
    pieces: list[tuple[str, float]]  # All of the text, each piece with its attention as a share of the highest.
    is_weakest: bool
    is_break: bool


@dataclass(frozen=True)
class Explanation:
    result: DialogueScore
    turns: list[ExplainedTurn]


@dataclass
class Survey:
    """The scores of a whole input, in constant memory, and its worst dialogues."""

    total: int = 0
    unscored: int = 0
    warned: int = 0
    with_break: int = 0
    score_sum: float = 0.0
    histogram: list[int] = field(default_factory=lambda: [0] * HISTOGRAM_BINS)
    worst: list[tuple[Dialogue, DialogueScore]] = field(default_factory=list)


def survey_scores(scored: Iterable[tuple[Dialogue, DialogueScore]], show: int) -> Survey:
    found = Survey()

    def counted() -> Iterator[tuple[Dialogue, DialogueScore]]:
        for dialogue, result in scored:
            found.total += 1
            if result.score is None:
                found.unscored += 1
            else:
                found.warned += bool(result.warnings)
                found.with_break += (
                    result.weakest_score or 0
                ) < RECOMMENDED_TURN_SCORE and result.weakest_turn is not None
                found.score_sum += result.score
                found.histogram[min(int(result.score * HISTOGRAM_BINS), HISTOGRAM_BINS - 1)] += 1
            yield dialogue, result

    found.worst = heapq.nsmallest(show, counted(), key=lambda pair: 2.0 if pair[1].score is None else pair[1].score)
    return found


def explain(scorer: Scorer, dialogue: Dialogue, result: DialogueScore, role: str | None = None) -> Explanation:
    places, count = dialogue.spoken_places(), len(dialogue.turns)
    acts: list[str | None] = [None] * count
    weights: list[float | None] = [None] * count
    pieces = [[(turn.text, 0.0)] for turn in dialogue.turns]
    if places:
        batch, output = scorer.run([dialogue.utterances])
        if "act_logits" in output:
            acts = spread(
                [scorer.model.config.act_labels[act] for act in output["act_logits"].argmax(1)], places, count
            )
        if "utterance_attention" in output:
            weights = spread(output["utterance_attention"].tolist(), places, count)
        if "word_attention" in output:
            attention = output["word_attention"].split(batch.utterance_lengths.tolist())
            for place, utterance in zip(places, batch.turns.tolist(), strict=True):
                pieces[place] = _pieces(scorer, dialogue.turns[place].text, attention[utterance].tolist())

    turns = []
    for place, (turn, score) in enumerate(zip(dialogue.turns, result.turn_scores or [None] * count, strict=True)):
        counts = score is not None and place != places[0] and (role is None or role_of(turn.speaker) == role_of(role))
        is_break = counts and (score or 0) < RECOMMENDED_TURN_SCORE
        turns.append(
            ExplainedTurn(
                turn, score, acts[place], weights[place], pieces[place], place == result.weakest_turn, is_break
            )
        )
    return Explanation(result, turns)


def _pieces(scorer: Scorer, text: str, attention: list[float]) -> list[tuple[str, float]]:
    # The same length as the text, so that the offsets fit it.
    line = "".join(" " if letter.isspace() else letter for letter in text).encode("utf-8", "replace").decode()
    offsets = scorer.tokenizer(line, return_offsets_mapping=True)["offset_mapping"]
    highest = max(attention)
    pieces, done = [], 0
    for (start, end), weight in zip(offsets, attention, strict=False):
        start = max(start, done)  # One character, such as an ellipsis, can be several tokens.
        pieces += [(text[done:start], 0.0), (text[start:end], weight / highest)]
        done = max(end, done)
    return [piece for piece in (*pieces, (text[done:], 0.0)) if piece[0]]
