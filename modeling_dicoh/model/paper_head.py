"""The head and the losses of Mesgar, Bücker and Gurevych (2020)."""

import torch
from torch import Tensor, nn

from .configuration_dicoh import DiCohConfig
from .encoder import Utterances
from .layers import AttentiveBiLSTM
from .packing import PackedDialogues, sum_within

NO_ACT = -100
INITIAL_GAMMA = 2.0


class PaperHead(nn.Module):
    """A BiLSTM over utterance vectors, pooled by attention into one unbounded score."""

    def __init__(self, config: DiCohConfig) -> None:
        super().__init__()
        self.bilstm = AttentiveBiLSTM(2 * config.utterance_hidden_size, config.dialogue_hidden_size)
        self.output = nn.Linear(2 * config.dialogue_hidden_size, 1)

    def forward(self, utterances: Utterances, batch: PackedDialogues) -> dict[str, Tensor]:
        """Return each dialogue's score and the attention on each turn, as fields of the model's output."""
        pooled = self.bilstm(utterances.vectors, batch.turns, batch.dialogue_lengths)
        return {"logits": self.output(pooled.vectors).float(), "utterance_attention": pooled.attention}


class LearnedLossWeights(nn.Module):
    """M-DiCoh's balance of two losses: ``coherence / g1^2 + acts / g2^2 + log g1 + log g2``."""

    def __init__(self) -> None:
        super().__init__()
        self.gammas = nn.Parameter(torch.full((2,), INITIAL_GAMMA))

    def forward(self, coherence: Tensor, acts: Tensor) -> Tensor:
        # log |g| equals log g where the paper's formula is defined, and stays finite if a step crosses zero.
        return (torch.stack([coherence, acts]) / self.gammas**2 + self.gammas.abs().log()).sum()


def margin_loss(original: Tensor, perturbed: Tensor, margin: float) -> Tensor:
    """Return ``max(0, margin - s(original) + s(perturbed))`` for each pair."""
    return (margin - original + perturbed).clamp(min=0)


def act_loss(act_logits: Tensor, acts: Tensor, dialogue_lengths: Tensor) -> Tensor:
    """Return each dialogue's cross-entropy, averaged over its labelled turns; zero where it has none."""
    losses = nn.functional.cross_entropy(act_logits.float(), acts, ignore_index=NO_ACT, reduction="none")
    labelled = sum_within((acts != NO_ACT).float(), dialogue_lengths)
    return sum_within(losses, dialogue_lengths) / labelled.clamp(min=1)
