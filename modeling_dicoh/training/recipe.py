"""A recipe: every setting of a training run, as a YAML file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from dataset_scripts.errors import InputError, first_line

RECIPES = Path(__file__).parent / "recipes"
LISTED = "The manual under docs/ lists the settings."
Share = Annotated[float, Field(ge=0, le=1)]
AtLeastTwo = Annotated[int, Field(ge=2)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


Kind = TypeVar("Kind", bound=Settings)


class Architecture(Settings):
    """The arguments of ``DiCohConfig`` that a recipe sets."""

    head: Literal["paper", "turn"] = "paper"
    projection_size: PositiveInt | None = None
    utterance_hidden_size: PositiveInt = 128
    dialogue_hidden_size: PositiveInt = 256
    turn_hidden_size: Annotated[int, Field(ge=4)] = 256
    dropout: Share = 0.1
    margin: PositiveFloat = 1.0
    sentence_encoder: Annotated[str, Field(min_length=1)] | None = None
    multilingual: bool = False

    @field_validator("multilingual")
    @classmethod
    def _only_with_an_encoder(cls, multilingual: bool, info: ValidationInfo) -> bool:
        if multilingual and not info.data.get("sentence_encoder"):
            raise ValueError("it needs a sentence_encoder")
        return multilingual


class WrongReplies(Settings):
    """How many wrong replies of each kind the turn head sees for each true one, on average."""

    random: NonNegativeFloat = 1.0
    same_dialogue: NonNegativeFloat = 0.0
    related: NonNegativeFloat = 0.0
    aside: NonNegativeFloat = 0.0
    repeat: NonNegativeFloat = 0.0
    near_repeat: NonNegativeFloat = 0.0
    garbled: NonNegativeFloat = 0.0


class LossWeights(Settings):
    """The turn head's losses. The paper's head learns its own weights."""

    replies: NonNegativeFloat = 1.0
    ranking: NonNegativeFloat = 1.0
    locating: NonNegativeFloat = 0.0
    retrieval: NonNegativeFloat = 0.0
    openings: NonNegativeFloat = 0.1
    acts: NonNegativeFloat = 0.1


class Schedule(Settings):
    """The settings of the training loop."""

    epochs: PositiveInt = 20
    optimizer: Literal["adamw", "rmsprop"] = "adamw"
    learning_rate: PositiveFloat = 5e-4
    schedule: Literal["constant", "one-cycle"] = "constant"
    weight_decay: NonNegativeFloat = 0.0
    max_gradient_norm: PositiveFloat | None = None
    seed: NonNegativeInt = 0


class Recipe(Schedule):
    """A coherence model's. See ``docs/training.md`` for what each setting does."""

    model: Architecture = Architecture()
    acts: bool = True

    perturbations: Annotated[list[Literal["uo", "ui", "ur", "euo"]], Field(min_length=1)] = ["uo"]
    perturbations_per_epoch: PositiveInt = 4
    whole_turns: bool = False
    min_utterances: AtLeastTwo = 2
    window: tuple[AtLeastTwo, AtLeastTwo] | None = None
    corpus_passes: dict[str, PositiveFloat] = {}

    wrong_replies: WrongReplies = WrongReplies()
    losses: LossWeights = LossWeights()
    label_smoothing: Annotated[float, Field(ge=0, lt=0.5)] = 0.0
    word_dropout: Share = 0.0
    punctuation_dropout: Share = 0.0
    merged_turns: Share = 0.0

    dialogues_per_batch: PositiveInt = 16
    validation_dialogues: PositiveInt = 1000
    validation_perturbations: PositiveInt = 20


class ReplyArchitecture(Settings):
    """The arguments of ``PairConfig`` that a recipe sets."""

    head: Literal["weighting", "dual-encoder"]
    projection_size: PositiveInt | None = None
    cell: Literal["gru", "lstm"] = "gru"
    hidden_size: PositiveInt = 400
    pooling: Literal["last", "max"] = "last"
    dropout: Share = 0.2
    features: list[Literal["pause", "dash"]] = []
    entity_tags: bool = True
    context_tokens: PositiveInt = 60
    response_tokens: PositiveInt = 30

    @field_validator("features")
    @classmethod
    def _only_for_weighting(cls, features: list[str], info: ValidationInfo) -> list[str]:
        if features and info.data.get("head") != "weighting":
            raise ValueError("only the weighting model has features")
        return features


class ReplyRecipe(Schedule):
    """A weighting model's or a Dual Encoder's. See ``docs/weighting.md``."""

    model: ReplyArchitecture
    vocabulary_size: Annotated[int, Field(ge=10)] = 25_000
    word_vectors: Literal["frozen", "tuned", "random"] = "random"
    embedding_size: PositiveInt = 300
    heuristics: bool = False
    negatives: PositiveInt = 1
    pairs_per_batch: AtLeastTwo = 256
    validation_pairs: AtLeastTwo = 5000


def parse_recipe(settings: dict[str, Any]) -> Recipe | ReplyRecipe:
    head = settings["model"].get("head") if isinstance(settings.get("model"), dict) else None
    return (ReplyRecipe if head in ("weighting", "dual-encoder") else Recipe).model_validate(settings)


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.yaml"))


def load_recipe(recipe: str | os.PathLike[str], **overrides: Any) -> Recipe | ReplyRecipe:
    """Load a named recipe or a file, with ``overrides`` on top."""
    with explain_refusal(f"recipe {recipe}"):
        return parse_recipe(_merge(_read(os.fspath(recipe), ()), overrides))


@contextmanager
def explain_refusal(place: str) -> Iterator[None]:
    """Turn a refusal of settings into one line."""
    try:
        yield
    except ValidationError as error:
        problem = error.errors()[0]
        cause = "no such setting" if problem["type"] == "extra_forbidden" else problem["msg"].lower()
        setting = ".".join(map(str, problem["loc"]))
        raise InputError(f'{place}, "{setting}": {cause}. {LISTED}') from error


def load_settings(kind: type[Kind], path: Path | None) -> Kind:
    """From a YAML file; without one, the defaults."""
    with explain_refusal(str(path)):
        return kind.model_validate(read_settings(path, str(path)) if path else {})


def read_settings(path: Path, name: str) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{name}, line {mark.line + 1}" if mark else name
        cause = getattr(error, "problem", None) or first_line(error)
        raise InputError(f"{place}: not valid YAML ({cause}). Mend the file.") from error
    if not isinstance(settings, dict):
        raise InputError(f'{name}: expected "setting: value" lines. {LISTED}')
    return settings


def _read(name: str, seen: tuple[Path, ...]) -> dict[str, Any]:
    path = RECIPES / f"{name}.yaml" if name in recipe_names() else (seen[-1].parent if seen else Path()) / name
    if not path.is_file():
        raise InputError(f"{name}: unknown recipe. Use a YAML file or one of: {', '.join(recipe_names())}.")
    if path.resolve() in seen:
        raise InputError(f'recipe {name}: its "base" leads back to itself. Name another base.')
    settings = read_settings(path, name)
    base = settings.pop("base", None)
    return _merge(_read(str(base), (*seen, path.resolve())), settings) if base else settings


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        name: _merge(base[name], value) if isinstance(value, dict) and isinstance(base.get(name), dict) else value
        for name, value in changes.items()
    }
