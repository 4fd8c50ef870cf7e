"""What the commands that read input share: its sources, the model, progress, and a count of what was skipped."""

import argparse
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from importlib.util import find_spec
from itertools import chain, islice, tee
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.messages import role_of
from dataset_scripts.options import ReadOptions

from ..scoring.batching import batch_dialogues
from ..scoring.result import NO_REPLY_BY_ROLE, UNKNOWN_WORDS, DialogueScore
from .models import describe_model, load_pair_scorer, load_scorer
from .terminal import format_count, say

if TYPE_CHECKING:
    from dataset_scripts.source import Source

    from ..reply_models.scorer import PairScorer
    from ..scoring.resuming import Progress
    from ..scoring.scorer import Scorer

Result = TypeVar("Result")
PROGRESS_AFTER_SECONDS = {True: 2.0, False: 30.0}  # On a terminal, and in a log.


class Job:
    """One run of a command that reads input."""

    def __init__(self, arguments: argparse.Namespace, sources: list["Source"]) -> None:
        self.arguments = arguments
        self.sources = sources
        self.skipped = self.total = self.unscored = self.unknown = self.without_role = self.broken = 0
        self.unknown_and_broken = 0
        self.score_sum = 0.0
        self.has_wrong_role = False
        self._model_line = ""  # Made as the model is loaded, since its folder may change during a long run.
        self.readings: list[str] = []  # How each form was read.
        self.options = ReadOptions(
            column=arguments.column,
            dialogue_column=arguments.dialogue_column,
            speaker_column=arguments.speaker_column,
            encoding=arguments.encoding,
            form=arguments.input_format,
            pause=arguments.pause,
            on_invalid=self.skip if arguments.skip_invalid else None,
            on_note=say,
            on_read=self.readings.append,
        )

    def skip(self, error: InputError) -> None:
        self.skipped += 1
        say(f"skipped {error}")

    @cached_property
    def scorer(self) -> "Scorer":
        scorer = load_scorer(self.arguments)
        self._model_line = describe_model(self.arguments, scorer)
        return scorer

    def load_pair_scorer(self) -> "PairScorer | None":
        """Load the model if it is a weighting model or a Dual Encoder, and otherwise return ``None``."""
        if scorer := load_pair_scorer(self.arguments):
            self._model_line = describe_model(self.arguments, scorer)
        return scorer

    def dialogues(self) -> Iterator[Dialogue]:
        from dataset_scripts.inputs import read_dialogues

        return read_dialogues(self.sources, self.options)

    def scored_dialogues(self) -> Iterator[tuple[Dialogue, DialogueScore]]:
        dialogues, to_score = tee(self.dialogues())
        return zip(dialogues, self.score(to_score), strict=True)

    def results(self) -> Iterator[DialogueScore]:
        """Score the whole input."""
        if self.arguments.ray:
            return self.tally(self._score_on_ray(self.options))
        return self.score(self.dialogues())

    def _score_on_ray(self, options: ReadOptions) -> Iterator[DialogueScore]:
        if not find_spec("ray"):
            raise InputError('--ray needs Ray. Install the extra: pip install ".[ray]" in the clone.')
        from ..integrations.on_ray import Work, score_on_ray

        given = self.arguments
        work = Work(given.model, given.role, given.device, given.threads or 1, given.precision)
        return score_on_ray(self.sources, options, work, given.ray)

    def score(self, dialogues: Iterable[Dialogue]) -> Iterator[DialogueScore]:
        """Score with the chosen model, and count the results for the summary."""
        if getattr(self.arguments, "ray", None):
            # The workers read the same files for themselves.
            results = self._score_on_ray(self.options.quietly())
            return self.tally(result for _, result in zip(dialogues, results, strict=True))
        return self._score_if_any(dialogues, self._score_here)

    def resume(self, progress: "Progress") -> Iterator[DialogueScore]:
        """Score the whole input, but for what ``progress`` holds already, and keep the new results in it."""
        return self._score_if_any(self.dialogues(), partial(self._score_with_progress, progress=progress))

    def _score_if_any(
        self, dialogues: Iterable[Dialogue], score: Callable[[Iterator[Dialogue]], Iterator[DialogueScore]]
    ) -> Iterator[DialogueScore]:
        """Read the first dialogue before ``score`` loads the model, so that bad input fails at once."""
        dialogues = iter(dialogues)
        first = list(islice(dialogues, 1))
        return self.tally(score(chain(first, dialogues)) if first else ())

    def _score_here(self, dialogues: Iterable[Dialogue]) -> Iterator[DialogueScore]:
        from ..scoring.processes import score_on_all_cores

        for results in score_on_all_cores(self.scorer, batch_dialogues(dialogues), self.arguments.role):
            yield from results

    def _score_with_progress(self, dialogues: Iterator[Dialogue], progress: "Progress") -> Iterator[DialogueScore]:
        from ..scoring.processes import score_on_all_cores
        from ..storage.digest import digest_checkpoint

        model = digest_checkpoint(Path(self.scorer.model.name_or_path))
        role = role_of(self.arguments.role)
        settings = {"the model": model, "--role": role, "--precision": self.arguments.precision}
        progress.begin(settings, resumes=self.arguments.resume)
        yield from progress.replay(dialogues)
        score = partial(
            score_on_all_cores, self.scorer, role=self.arguments.role, earlier_batches=progress.replayed_batches
        )
        yield from progress.record(batch_dialogues(dialogues), score)

    def tally(self, results: Iterable[DialogueScore]) -> Iterator[DialogueScore]:
        """Keep what the summary says of the results."""
        for result in self.with_progress(results):
            self.broken += bool(result.breaks)
            if result.score is None:
                self.unscored += 1
                self.without_role += NO_REPLY_BY_ROLE in result.warnings
            else:
                self.score_sum += result.score
                self.unknown += UNKNOWN_WORDS in result.warnings
                self.unknown_and_broken += UNKNOWN_WORDS in result.warnings and bool(result.breaks)
            yield result
        if self.without_role > 1 and self.unscored == self.total and not self.broken:
            self.has_wrong_role = True
            raise InputError(f"no dialogue has a reply by {self.arguments.role!r}. Give --role a speaker of the input.")

    def with_progress(self, results: Iterable[Result]) -> Iterator[Result]:
        """Count the dialogues as they pass, and show progress if that takes long."""
        for result in self._with_bar(results):
            self.total += 1
            yield result
        if not self.total:
            raise InputError(f"{self.sources[0].label}: no valid dialogues in it. Mend the records named above.")

    def _with_bar(self, results: Iterable[Result]) -> Iterator[Result]:
        from tqdm import tqdm

        from dataset_scripts.counting import estimate_count

        results = iter(results)
        is_terminal = sys.stderr.isatty()
        deadline = None
        for result in results:
            yield result
            deadline = deadline or time.monotonic() + PROGRESS_AFTER_SECONDS[is_terminal]  # Loading does not count.
            if time.monotonic() >= deadline:
                total = estimate_count(self.sources, self.options)
                interval = 0.2 if is_terminal else PROGRESS_AFTER_SECONDS[False]
                with tqdm(
                    results,
                    total=total,
                    initial=self.total,
                    unit=" dialogues",
                    mininterval=interval,
                    smoothing=0,
                    leave=False,
                ) as bar:
                    yield from bar

    def describe_model(self) -> str:
        return self._model_line or describe_model(self.arguments, None)

    def summary(self) -> str:
        scored = self.total - self.unscored
        parts = [f"Scored {format_count(self.total, 'dialogue')}"]
        if scored:
            parts.append(f"mean score {self.score_sum / scored:.2f}")
        if self.broken:
            parts.append(f"{self.broken:,} with a break")
        if self.unscored:
            parts.append(f"{self.unscored:,} with no score")
        if self.unknown:
            parts.append(f"{self.unknown:,} mostly unknown words")
        if self.unknown_and_broken:
            parts[-1] += f" ({self.unknown_and_broken:,} of those with a break, which means little there)"
        return f"{'; '.join(parts)}. {self.describe_model()}"


@contextmanager
def open_job(arguments: argparse.Namespace, *outputs: Path | None, **output_kinds: bool) -> Iterator[Job]:
    """Check the inputs and outputs before any work, and say afterwards what was read, skipped and written.

    ``output_kinds`` go to ``check_outputs``.
    """
    from dataset_scripts.inputs import resolve_inputs
    from dataset_scripts.output_checks import check_outputs

    paths = [path for path in outputs if path]
    with resolve_inputs(arguments.inputs) as sources:
        check_outputs(paths, sources, **output_kinds)
        existing = [path for path in paths if path.is_file() or (path.is_dir() and any(path.iterdir()))]
        job = Job(arguments, sources)
        yield job
    for line in job.readings:
        say(line)
    if job.skipped:
        say(f"Skipped {format_count(job.skipped, 'invalid record')}, named above.")
    for path in paths:
        say(f"{'Replaced' if path in existing else 'Wrote'} {path}.")
