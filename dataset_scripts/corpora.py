"""Input grouped into corpora. An utterance is only ever replaced from its own corpus, so style gives nothing away."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from .dialogue import Dialogue
from .inputs import Input, read_dialogues, resolve_inputs, split_of_file
from .options import ReadOptions
from .perturbed.pairs import PairGroup, make_pair_groups


def read_corpora(inputs: Iterable[Input], options: ReadOptions | None = None) -> dict[str, list[Dialogue]]:
    """Read each input as one corpus, named after it. Files named after splits share their folder's name."""
    corpora: dict[str, list[Dialogue]] = {}
    with resolve_inputs(inputs) as sources:
        for source in sources:
            path = Path(source.label).absolute()
            name = (path.parent if split_of_file(source) else path).resolve().name.split(".")[0] or "corpus"
            corpora.setdefault(name, []).extend(read_dialogues(source, options))
    return corpora


def perturb_corpora(
    corpora: Iterable[Sequence[Dialogue]],
    perturbation: str,
    *,
    seed: int = 0,
    min_utterances: int = 2,
    whole_turns: bool = False,
) -> Iterator[PairGroup]:
    """The fixed pairs of one split of each corpus."""
    for dialogues in corpora:
        long_enough = [dialogue for dialogue in dialogues if len(dialogue.utterances) >= min_utterances]
        yield from make_pair_groups(long_enough, perturbation, seed=seed, whole_turns=whole_turns)
