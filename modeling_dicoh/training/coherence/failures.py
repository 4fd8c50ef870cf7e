"""Spoils true replies in the ways that language models and the servers behind them fail."""

import re
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from random import Random

from ..recipe import Failures
from .wrong_replies import SENTENCE_BREAK, WrongReply, draw_places

REASON_OF_KIND = {
    "loop": "garbled",
    "cut": "cut_off",
    "leak": "garbled",
    "error": "garbled",
    "scrap": "garbled",
    "echo": "repeats",
}
LONG_REPLY_WORDS = 25
MOST_LOOP_WORDS = 300
# No sentence ends on one of these, so a short reply that does was cut, whereas any other may just lack its stop.
OPEN_WORDS = frozenset({"a", "an", "the", "and", "or", "but", "of", "my", "your", "their", "because", "if", "than"})
SCRAPS = (*sorted(OPEN_WORDS), "to", "is", "it", "1.", *"efghijlmnpqrstuvwxz", *'.,-:*"#/;_~')
MARKERS = (
    *("<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|end|>", "<|assistant|>", "<|im_start|>assistant", "<|user|>"),
    *("</s>", "<s>", "<pad>", "<unk>", "[INST]", "[/INST]", "<<SYS>>", "{{response}}", "{{ user_name }}"),
)
ROLE_LABELS = (
    ("User:", "Assistant:"),
    ("Human:", "AI:"),
    ("### Human:", "### Assistant:"),
    ("### Instruction:", "### Response:"),
    ("USER:", "Bot:"),
    ("<|im_end|> <|im_start|>user", "<|im_end|> <|im_start|>assistant"),
    ("</s> [INST]", "[/INST]"),
)
ERROR_OPENINGS = ("", "", "Error: ", "ERROR ", "[error] ", "Exception: ", "Request failed: ", "API error - ", "Fatal: ")
ERROR_CAUSES = (
    *("request timed out", "connection refused", "connection reset by peer", "rate limit exceeded", "invalid API key"),
    *("the model is overloaded", "maximum context length exceeded", "out of memory", "no response from the server"),
    *("an unexpected error occurred", "failed to fetch", "invalid JSON in response", "quota exceeded, retry later"),
    *("upstream service failed", "cannot read property 'text' of undefined", "list index out of range"),
)
ERROR_NAMES = ("TimeoutError", "TypeError", "KeyError", "RuntimeError", "ConnectionError", "RateLimitError")
STRAY_VALUES = ("null", "undefined", "NaN", "[object Object]", "<html><body></body></html>", "{}")
FAILED_STATUSES = (400, 401, 403, 404, 408, 429, 500, 502, 503, 504)


class FailureMaker:
    """Makes failed replies for one dialogue. Each kind in the recipe's ``failures`` has a method ``_make_<kind>``.

    Args:
        texts: The dialogue's utterances.
        rng: The source of every random choice.
    """

    def __init__(self, texts: Sequence[str], rng: Random) -> None:
        self.texts = texts
        self.rng = rng

    def draw(self, rates: Failures) -> Iterator[WrongReply]:
        """Yield failed replies. A kind's rate is its number of tries for each true reply."""
        for kind, rate in rates:
            if not rate:
                continue
            for place in draw_places(rate, len(self.texts), self.rng):
                text = getattr(self, f"_make_{kind}")(place)
                if text and text != self.texts[place]:
                    yield WrongReply(place, text, REASON_OF_KIND[kind])

    def _make_loop(self, place: int) -> str | None:
        """Begin with the true reply, and then say its last words or sentences over and over."""
        rng = self.rng
        if rng.random() < 0.1:
            return " ".join([rng.choice(self.texts[place].split())] * rng.randint(4, 12))
        by_sentence = rng.random() < 0.65
        pieces = SENTENCE_BREAK.split(self.texts[place]) if by_sentence else self.texts[place].split()
        end = rng.randint(1, min(len(pieces), 8)) if rng.random() < 0.7 else 1
        unit = " ".join(pieces[max(0, end - rng.choice((1, 1, 1, 2, 3))) : end])
        unit_words = len(unit.split())
        if not unit_words:
            return None
        fewest = 1 if unit_words > 12 else 3
        copies = [unit] * min(rng.choice((fewest, 3, 4, 6, 10, 20, 40)), max(2, MOST_LOOP_WORDS // unit_words))
        if by_sentence and rng.random() < 0.2:
            copies = [f"{number}. {copy}" for number, copy in enumerate(copies, start=2)]
        words = " ".join([*pieces[:end], *copies]).split()
        if len(copies) > 3 and rng.random() < 0.4:  # It ran into the limit on length.
            words = words[: -rng.randint(1, unit_words)]
        return " ".join(words)

    def _make_cut(self, place: int) -> str | None:
        """Stop the true reply in the middle of a sentence."""
        text = self.texts[place]
        # Not at the end of a line, where a list or a poem could stop.
        words = list(re.finditer(r"\S*[\w,](?= +[a-z])", text))
        if len(words) < LONG_REPLY_WORDS:
            words = [word for word in words if word[0].lower() in OPEN_WORDS]
        else:
            words = words[len(words) // 4 :]
        return text[: self.rng.choice(words).end()] if words else None

    def _make_leak(self, place: int) -> str:
        """Add a chat template's markers to the true reply, or go on to write the other side's turn."""
        rng, text = self.rng, self.texts[place]
        if rng.random() < 0.4:
            markers = " ".join([rng.choice(MARKERS)] * rng.choice((1, 1, 2, 5)))
            return rng.choice((f"{text} {markers}", f"{text}{markers}", markers))
        if len(self.texts[place - 1].split()) > LONG_REPLY_WORDS // 2 and rng.random() < 0.3:
            return f"{text} {self.texts[place - 1]} {text}"  # It starts the exchange again.
        labels = rng.choice(ROLE_LABELS)
        following = self.texts[place + 1 : place + 1 + rng.randint(1, 4)] or [self.texts[place - 1]]
        return "\n".join([text, *(f"{labels[index % 2]} {turn}" for index, turn in enumerate(following))])

    def _make_error(self, place: int) -> str:
        """Answer with what a program prints when it fails."""
        rng = self.rng
        status, cause = HTTPStatus(rng.choice(FAILED_STATUSES)), rng.choice(ERROR_CAUSES)
        opening, stop = rng.choice(ERROR_OPENINGS), rng.choice(("", "", "."))
        choices = (
            f"{opening}{status.value} {status.phrase}{stop}",
            f"{opening}HTTP {status.value} ({status.phrase}): {cause}{stop}",
            f"{opening}{cause}{stop}",
            f"{opening}{cause} (status code {status.value})",
            f"{rng.choice(ERROR_NAMES)}: {cause}",
            f'{{"error": {{"code": {status.value}, "message": "{cause}"}}}}',
            f'Traceback (most recent call last): File "app.py", line {rng.randint(1, 99)} {rng.choice(ERROR_NAMES)}',
            rng.choice(STRAY_VALUES),
        )
        return rng.choice(choices)

    def _make_scrap(self, place: int) -> str:
        """Answer with a stray letter, mark or word that means nothing alone."""
        return " ".join(self.rng.choices(SCRAPS, k=self.rng.choice((1, 1, 1, 2))))

    def _make_echo(self, place: int) -> str | None:
        """Copy most of the request or of the previous answer, perhaps after the true reply's first few words."""
        sentences = SENTENCE_BREAK.split(self.texts[max(0, place - self.rng.choice((1, 2, 2)))])
        count = self.rng.randint((len(sentences) + 1) // 2, len(sentences))
        start = self.rng.choice((0, len(sentences) - count))
        copied = " ".join(sentences[start : start + count])
        if len(copied.split()) < LONG_REPLY_WORDS // 2 or copied in self.texts[place]:
            return None
        opening = re.match(r"[^.!?:]{1,80}[.!?:]", self.texts[place])
        if opening and len(copied) > 3 * len(opening[0]) and self.rng.random() < 0.5:
            return f"{opening[0]} {copied}"
        return copied
