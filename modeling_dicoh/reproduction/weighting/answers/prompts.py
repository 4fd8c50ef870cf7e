"""Reads the prompts that no shipped checkpoint was trained on, and divides them."""

from pathlib import Path
from typing import NamedTuple

from dataset_scripts.errors import InputError
from dataset_scripts.splits import text_digest

from ...data_folder import read_corpus
from .plan import AnswerSettings

CORPUS = "chat/oasst1_pairs.jsonl.gz"
RESERVED = Path(__file__).with_name("reserved-prompts.txt")
DIGEST_CHARACTERS = 16


class Answer(NamedTuple):
    """A prompt with one reply to it."""

    prompt_id: str
    prompt: str
    reply: str

    @property
    def digest(self) -> str:
        """The key of the reply's label. The same words may be sound after one prompt and broken after another."""
        return text_digest([self.prompt, self.reply])[:DIGEST_CHARACTERS]

    @property
    def messages(self) -> list[dict[str, str]]:
        return [{"role": "user", "content": self.prompt}, {"role": "assistant", "content": self.reply}]


def read_reserved_answers(data: Path, settings: AnswerSettings) -> dict[str, list[Answer]]:
    """Return the reserved prompts with people's answers, divided into ``test``, ``validation`` and ``train``."""
    reserved = set(RESERVED.read_text("utf-8").split())
    answers = []
    for dialogue in read_corpus(data, CORPUS):
        if str(dialogue.id) in reserved:
            answers.append(Answer(str(dialogue.id), dialogue.turns[0].full_text, dialogue.turns[1].full_text))
    answers.sort(key=lambda answer: text_digest([answer.prompt]))

    held_out = settings.test_prompts + settings.validation_prompts
    if len(answers) <= held_out:
        raise InputError(
            f"{data / CORPUS}: it has {len(answers)} reserved prompts, and {held_out} are to be held out. "
            "Lower test_prompts or validation_prompts."
        )
    return {
        "test": answers[: settings.test_prompts],
        "validation": answers[settings.test_prompts : held_out],
        "train": answers[held_out:],
    }
