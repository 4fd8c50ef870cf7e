"""Answer training chats with replies taken from other chats, as a retrieval bot would, and keep where they came from.

    python training_data/retrieve.py DIR --contexts 2000 --model MODEL

Some of these replies fit and some only seem to. Each context gets several, from people and from bots, so that their
style tells nothing of their labels. It adds to `retrieved.jsonl.gz`.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from random import Random

from sklearn.feature_extraction.text import TfidfVectorizer

from modeling_dicoh import Scorer

from sources import RETRIEVED, Place, join_reply, read_chats, read_records, read_text, write_records

# How often a context comes from each corpus. At most POOL_REPLIES of a corpus's replies can be retrieved.
SHARES = {
    "dbdc3": 0.2,
    "chatbots": 0.2,
    "unlabelled_chatbots": 0.2,
    "self_dialogue": 0.1,
    "synthetic_persona_chat": 0.1,
    "topical_chat": 0.05,
    "star": 0.05,
    "casino": 0.05,
    "taskmaster4": 0.05,
}
WITH_BOTS = ("dbdc3", "chatbots", "unlabelled_chatbots")
POOL_REPLIES = 15_000
MOST_CHARACTERS = 160
CANDIDATES = 30  # Some are kept from the half that the model likes best, and some from the other.
LIKED, OTHERS = 3, 2


def list_places(data: Path, corpus: str) -> Iterator[Place]:
    """Yield each short reply to a short message in a corpus's training split. With a bot, only the bot's count."""
    for chat in read_chats(data, corpus).values():
        messages = chat["messages"]
        for place in range(1, len(messages) if chat["split"] == "train" else 0):
            request, reply = messages[place - 1 : place + 1]
            is_short = all(0 < len(message["content"].strip()) <= MOST_CHARACTERS for message in (request, reply))
            is_wanted = corpus not in WITH_BOTS or reply["role"] == "assistant"
            if is_short and is_wanted and request["role"] != reply["role"]:
                yield Place(corpus, chat["id"], place)


class ReplyPool:
    """Finds the replies that were given to messages like a context's last."""

    def __init__(self, data: Path, places: list[Place]) -> None:
        self.data, self.places = data, places
        self.vectorizer = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|\?", sublinear_tf=True)
        self.requests = self.vectorizer.fit_transform([read_text(data, place, 1) for place in places]).T.tocsr()

    def find(self, context: Place) -> list[Place]:
        likeness = (self.vectorizer.transform([read_text(self.data, context, 1)]) @ self.requests).toarray()[0]
        by_text: dict[str, Place] = {}
        for index in likeness.argsort()[::-1][: 2 * CANDIDATES]:
            if self.places[index].chat != context.chat:
                by_text.setdefault(read_text(self.data, self.places[index]).casefold(), self.places[index])
        return list(by_text.values())[:CANDIDATES]


def choose_replies(data: Path, context: Place, candidates: list[Place], scorer: Scorer, rng: Random) -> list[Place]:
    results = scorer.score([join_reply(data, context, reply) for reply in candidates])
    scores = {reply: result.turn_scores[-1] or 0.0 for reply, result in zip(candidates, results, strict=True)}
    ranked = sorted(candidates, key=scores.__getitem__, reverse=True)
    half = len(ranked) // 2
    chosen = rng.sample(ranked[:half], LIKED) + rng.sample(ranked[half:], OTHERS)
    rng.shuffle(chosen)  # So that a reply's place on a sheet tells nothing of its score.
    return chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--contexts", type=int, required=True, help="how many to add")
    parser.add_argument("--model", default="default")
    arguments = parser.parse_args()

    data, scorer = arguments.data, Scorer.from_pretrained(arguments.model)
    records = read_records(RETRIEVED) if RETRIEVED.exists() else []
    rng, taken = Random(len(records)), {Place(*record["context"]) for record in records}
    retrievable, contexts = [], []
    for corpus, share in SHARES.items():
        places = list(list_places(data, corpus))
        rng.shuffle(places)
        retrievable += places[:POOL_REPLIES]
        contexts += [place for place in places if place not in taken][: round(share * arguments.contexts)]
    rng.shuffle(contexts)

    pool = ReplyPool(data, retrievable)
    for context in contexts:
        candidates = pool.find(context)
        if len(candidates) >= CANDIDATES // 2:
            replies = choose_replies(data, context, candidates, scorer, rng)
            records.append({"id": f"retrieved/{len(records)}", "context": context, "replies": replies})
    write_records(RETRIEVED, records)
    print(f"{len(records):,} contexts have replies.")


if __name__ == "__main__":
    main()
