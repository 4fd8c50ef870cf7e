"""Shows what the model saw in a dialogue: each turn's score, its act and the words that it attended to."""

from dataclasses import dataclass

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.messages import Turn

from ..scoring.result import DialogueScore, spread
from ..scoring.scorer import Scorer
from .filtering import list_breaks, list_replies

Pieces = list[tuple[str, float]]


@dataclass(frozen=True)
class ExplainedTurn:
    """One message, with what the model made of it.

    Attributes:
        turn: The message.
        score: Its turn score, if it has one.
        act: Its predicted dialogue act, if the model predicts acts.
        weight: The attention that the paper's head paid to it.
        pieces: Its whole text in pieces, each with its attention as a share of the highest in the turn.
        counts: Whether it is a reply, and by the chosen role if there is one.
        is_weakest: Whether it is the dialogue's weakest reply.
        is_break: Whether the dialogue breaks at it.
        reason: Why, if the model says.
    """

    turn: Turn
    score: float | None
    act: str | None
    weight: float | None
    pieces: Pieces
    counts: bool
    is_weakest: bool
    is_break: bool
    reason: str | None


@dataclass(frozen=True)
class Explanation:
    result: DialogueScore
    turns: list[ExplainedTurn]
    place: str  # Its file, and its line or record.

    @property
    def has_word_attention(self) -> bool:
        return any(attention for turn in self.turns for _, attention in turn.pieces)


def explain(scorer: Scorer, dialogue: Dialogue, result: DialogueScore, role: str | None = None) -> Explanation:
    """Describe each turn of a dialogue that has been scored.

    Args:
        scorer: The scorer that gave the result. It is run again for the acts and the attention.
        dialogue: The dialogue.
        result: Its scores.
        role: The side whose replies were counted.
    """
    acts, weights, pieces = _inspect_turns(scorer, dialogue)
    scores = result.turn_scores or [None] * len(dialogue.turns)
    reasons = {found["turn"]: found["reason"] for found in list_breaks(result)}
    replies = set(list_replies(dialogue, role))
    turns = []
    for place, (turn, score) in enumerate(zip(dialogue.turns, scores, strict=True)):
        explained = ExplainedTurn(
            turn=turn,
            score=score,
            act=acts[place],
            weight=weights[place],
            pieces=pieces[place],
            counts=place in replies,
            is_weakest=place == result.weakest_turn,
            is_break=place in reasons,
            reason=reasons.get(place),
        )
        turns.append(explained)
    return Explanation(result, turns, dialogue.place)


def _inspect_turns(scorer: Scorer, dialogue: Dialogue) -> tuple[list[str | None], list[float | None], list[Pieces]]:
    """Return each message's act, attention and pieces, as far as the model gives them."""
    places, count = dialogue.spoken_places(), len(dialogue.turns)
    acts: list[str | None] = [None] * count
    weights: list[float | None] = [None] * count
    pieces = [[(turn.text, 0.0)] for turn in dialogue.turns]
    if not places:
        return acts, weights, pieces

    batch, output = scorer.run([dialogue.utterances])
    if "act_logits" in output:
        labels = [scorer.model.config.act_labels[act] for act in output["act_logits"].argmax(1)]
        acts = spread(labels, places, count)
    if "utterance_attention" in output:
        weights = spread(output["utterance_attention"].tolist(), places, count)
    if "word_attention" in output:
        attention = output["word_attention"].split(batch.utterance_lengths.tolist())
        for place, utterance in zip(places, batch.turns.tolist(), strict=True):
            pieces[place] = _cut_into_pieces(scorer, dialogue.turns[place].text, attention[utterance].tolist())
    return acts, weights, pieces


def _cut_into_pieces(scorer: Scorer, text: str, attention: list[float]) -> Pieces:
    """Cut a text into its tokens and the gaps between them. A gap has no attention."""
    # Characters are replaced one for one, so that the offsets fit the original text.
    line = "".join(" " if letter.isspace() else letter for letter in text)
    line = line.encode("utf-8", "replace").decode()
    offsets = scorer.tokenizer(line, return_offsets_mapping=True)["offset_mapping"]
    highest = max(attention)
    pieces = []
    done = 0
    for (start, end), weight in zip(offsets, attention, strict=False):
        start = max(start, done)  # One character, such as an ellipsis, can be several tokens.
        pieces.append((text[done:start], 0.0))
        pieces.append((text[start:end], weight / highest))
        done = max(end, done)
    pieces.append((text[done:], 0.0))
    return [(piece, share) for piece, share in pieces if piece]
