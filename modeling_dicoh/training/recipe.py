"""Defines a recipe: every setting of a training run."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
)

from dataset_scripts.splits import SplitRule

FINGERPRINT_PREFIX = "sha256:"
Share = Annotated[float, Field(ge=0, le=1)]
AtLeastTwo = Annotated[int, Field(ge=2)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class CorpusCredit(Settings):
    """Who made a corpus, and under which terms. The card shows it, and the weights' licence follows from it."""

    title: str | None = None
    authors: str | None = None
    licence: str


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
    edge_words: PositiveInt | None = None
    signals: bool = False  # Stands for the config's `mark_ids` and `reason_labels`.
    language_model: Annotated[str, Field(min_length=1)] | None = None
    window_tokens: Annotated[int, Field(ge=16)] = 512
    reader_share: Share = 0.7

    @field_validator("multilingual")
    @classmethod
    def _only_with_an_encoder(cls, multilingual: bool, info: ValidationInfo) -> bool:
        if multilingual and not info.data.get("sentence_encoder"):
            raise ValueError("it needs a sentence_encoder")
        return multilingual

    @field_validator("signals")
    @classmethod
    def _only_with_the_turn_head(cls, signals: bool, info: ValidationInfo) -> bool:
        return signals and info.data.get("head") == "turn"


class WrongReplies(Settings):
    """How many wrong replies of each kind the turn head sees for each true one, on average."""

    random: NonNegativeFloat = 1.0
    same_dialogue: NonNegativeFloat = 0.0
    related: NonNegativeFloat = 0.0
    aside: NonNegativeFloat = 0.0
    repeat: NonNegativeFloat = 0.0
    near_repeat: NonNegativeFloat = 0.0
    garbled: NonNegativeFloat = 0.0


class Failures(Settings):
    """How many spoilt replies of each kind the turn head sees for each true one, on average."""

    loop: NonNegativeFloat = 0.0
    cut: NonNegativeFloat = 0.0
    leak: NonNegativeFloat = 0.0
    error: NonNegativeFloat = 0.0
    scrap: NonNegativeFloat = 0.0
    echo: NonNegativeFloat = 0.0


class LossWeights(Settings):
    """The turn head's losses. The paper's head learns its own weights."""

    replies: NonNegativeFloat = 1.0
    ranking: NonNegativeFloat = 1.0
    locating: NonNegativeFloat = 0.0
    retrieval: NonNegativeFloat = 0.0
    openings: NonNegativeFloat = 0.1
    acts: NonNegativeFloat = 0.1
    ratings: NonNegativeFloat = 0.0
    reasons: NonNegativeFloat = 0.0


class Schedule(Settings):
    """The settings that every model's training has."""

    epochs: PositiveInt = 20
    optimizer: Literal["adamw", "rmsprop"] = "adamw"
    learning_rate: PositiveFloat = 5e-4
    schedule: Literal["constant", "one-cycle"] = "constant"
    weight_decay: NonNegativeFloat = 0.0
    max_gradient_norm: PositiveFloat | None = None
    seed: NonNegativeInt = 0
    split_rule: SplitRule = "hash"
    # By a corpus's name or fingerprint. They go into the config, and are no setting that a resumed run must keep.
    credits: dict[str, CorpusCredit] = Field(default={}, exclude=True)


class Recipe(Schedule):
    """The recipe of a coherence model. See ``docs/training.md`` for what each setting does."""

    model: Architecture = Architecture()
    acts: bool = True

    perturbations: Annotated[list[Literal["uo", "ui", "ur", "euo"]], Field(min_length=1)] = ["uo"]
    perturbations_per_epoch: PositiveInt = 4
    whole_turns: bool = False
    min_utterances: AtLeastTwo = 2
    window: tuple[AtLeastTwo, AtLeastTwo] | None = None
    corpus_passes: dict[str, PositiveFloat] = {}
    ratings_only: list[str] = []
    reader_only: bool = False

    wrong_replies: WrongReplies = WrongReplies()
    failures: Failures = Failures()
    losses: LossWeights = LossWeights()
    label_smoothing: Annotated[float, Field(ge=0, lt=0.5)] = 0.0
    word_dropout: Share = 0.0
    punctuation_dropout: Share = 0.0
    merged_turns: Share = 0.0
    split_turns: Share = 0.0
    tool_results: Share = 0.0
    break_precision: Share = 0.9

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
    """The recipe of a weighting model or a Dual Encoder. See ``docs/weighting.md``."""

    model: ReplyArchitecture
    vocabulary_size: Annotated[int, Field(ge=10)] = 25_000
    word_vectors: Literal["frozen", "tuned", "random"] = "random"
    embedding_size: PositiveInt = 300
    heuristics: bool = False
    negatives: PositiveInt = 1
    pairs_per_batch: AtLeastTwo = 256
    validation_pairs: AtLeastTwo = 5000


def parse_recipe(settings: dict[str, Any]) -> Recipe | ReplyRecipe:
    """Check settings against the kind of recipe that their head asks for."""
    model = settings.get("model")
    if isinstance(model, dict) and model.get("head") in ("weighting", "dual-encoder"):
        return ReplyRecipe.model_validate(settings)
    return Recipe.model_validate(settings)
