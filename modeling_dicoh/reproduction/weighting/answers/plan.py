"""Lists the rows, files and settings of the experiment on answers. It imports no torch."""

from pydantic import PositiveFloat, PositiveInt

from ....training.recipe import Settings

FOLDER = "answers"
PILE_FILE = "pile.jsonl"
SCORES_FILE = "scores.jsonl"
RUNS_FILE = "runs.jsonl"
LABELS_FILE = "labels.jsonl"
UNLABELLED_FILE = "unlabelled.jsonl"
# The names for --corpora, each with the held-out prompts that its tuned models answer.
SPLITS = {"answers": "test", "answers-validation": "validation"}
CEILING = "true-labels"
STRICT_TURN_SCORE = 0.7  # Chosen by the pile's labels, of whose sound answers it keeps 97%.
TITLES = {
    "equal": "Everything, with equal weights",
    "rules": "After the three rules",
    "filter": "After `dicoh filter`",
    "strict-filter": f"After `dicoh filter --min-turn-score {STRICT_TURN_SCORE}`",
    "weigh": "With the weights of `dicoh weigh`",
    CEILING: "After the labels (the ceiling)",
}


class Writer(Settings):
    """A small model that writes part of the pile.

    Attributes:
        model: Its name on the Hub, or its folder.
        temperature: Cold sampling loops, and hot sampling rambles.
        answers: How many prompts it answers.
    """

    model: str
    temperature: PositiveFloat
    answers: PositiveInt


class AnswerSettings(Settings):
    """What ``--settings`` can change under ``answers``.

    Attributes:
        test_prompts: How many prompts are held out for the reported figures.
        validation_prompts: How many are held out for choosing settings.
        longest_answer: A person's answer of more characters than this is neither in the pile nor measured on.
        writers: The models that answer the prompts that have no such answer.
        writer_tokens: The most tokens that a writer may write.
        model: The language model that is tuned.
        steps: The steps of every run, however many answers it keeps.
        batch_size: The answers in a step.
        learning_rate: The highest learning rate, from which it falls to zero.
        temperature: The temperature at which a tuned model answers.
        new_tokens: The most tokens that it may write.
    """

    test_prompts: PositiveInt = 200
    validation_prompts: PositiveInt = 100
    longest_answer: PositiveInt = 600
    writers: tuple[Writer, ...] = (
        Writer(model="HuggingFaceTB/SmolLM2-135M-Instruct", temperature=0.6, answers=150),
        Writer(model="distilbert/distilgpt2", temperature=0.5, answers=100),
    )
    writer_tokens: PositiveInt = 110
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    steps: PositiveInt = 60
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 2e-4
    temperature: PositiveFloat = 0.5
    new_tokens: PositiveInt = 160
