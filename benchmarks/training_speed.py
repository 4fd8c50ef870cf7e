"""Times M-DiCoh's training steps against the same model run pair by pair with padding, as the paper describes it."""

from collections.abc import Iterator, Sequence
from itertools import chain, product
from random import Random

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from dataset_scripts.messages import Turn
from dataset_scripts.perturbed.perturbations import Turns, perturb
from modeling_dicoh import Scorer
from modeling_dicoh.model.layers import AttentiveBiLSTM
from modeling_dicoh.model.paper_head import margin_loss
from modeling_dicoh.tokenization.lexicon import Lexicon
from modeling_dicoh.training.coherence.batches import BatchMaker
from modeling_dicoh.training.coherence.corpus import Corpus
from modeling_dicoh.training.coherence.epochs import plan_epoch
from modeling_dicoh.training.coherence.objectives import PaperObjective
from modeling_dicoh.training.recipe import Recipe
from modeling_dicoh.training.recipe_files import load_recipe

from workload import Texts, Workload, time_call

PLAIN_PAIRS = 64
PLAIN_BATCH_SIZES = (8, 64)  # A smaller batch has less padding.
DIALOGUES = 480


class PlainLayer(nn.Module):
    """A stock BiLSTM with masked attention. Packing keeps padding out of it, but is slow on a CPU."""

    def __init__(self, layer: AttentiveBiLSTM, *, packs: bool) -> None:
        super().__init__()
        self.lstm = nn.LSTM(
            layer.forward_lstm.input_size, layer.forward_lstm.hidden_size, bidirectional=True, batch_first=True
        )
        self.attention = layer.attention
        self.packs = packs

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        if self.packs:
            packed = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
            states, _ = pad_packed_sequence(self.lstm(packed)[0], batch_first=True)
        else:
            states, _ = self.lstm(inputs)
        is_padding = torch.arange(states.shape[1]) >= lengths[:, None]
        attention = self.attention(states).masked_fill(is_padding[..., None], -torch.inf).softmax(dim=1)
        return (attention * states).sum(dim=1)


class PlainModel(nn.Module):
    """M-DiCoh with stock layers, which encodes the two sides of every pair separately."""

    def __init__(self, scorer: Scorer, *, packs: bool) -> None:
        super().__init__()
        self.model = scorer.model
        self.lexicon = Lexicon(scorer.tokenizer)
        self.word_layer = PlainLayer(self.model.encoder.bilstm, packs=packs)
        self.utterance_layer = PlainLayer(self.model.head.bilstm, packs=packs)

    def forward(self, originals: Sequence[Turns]) -> Tensor:
        """Return the loss on one shuffled version of each dialogue."""
        perturbed = [perturb(turns, "uo", Random(0), count=1)[0] for turns in originals]
        original_scores, original_act_loss = self._score_side(originals)
        perturbed_scores, perturbed_act_loss = self._score_side(perturbed)
        ranking_loss = margin_loss(original_scores, perturbed_scores, 1.0).mean()
        return self.model.loss_weights(ranking_loss, original_act_loss + perturbed_act_loss)

    def _score_side(self, dialogues: Sequence[Turns]) -> tuple[Tensor, Tensor]:
        """Return the dialogues' scores and their act loss."""
        encoder = self.model.encoder
        texts = [turn.text for turn in chain.from_iterable(dialogues)]
        ids = [torch.tensor(tokens) for tokens in self.lexicon.encode(texts)]
        words = encoder.word_vectors(pad_sequence(ids, batch_first=True)).detach()  # (utterances, tokens, embedding)
        token_counts = torch.tensor([len(tokens) for tokens in ids])
        vectors = encoder.dropout(self.word_layer(words, token_counts))  # (utterances, 2 * hidden)

        turn_counts = [len(turns) for turns in dialogues]
        padded = pad_sequence(vectors.split(turn_counts), batch_first=True)  # (dialogues, turns, 2 * hidden)
        scores = self.model.head.output(self.utterance_layer(padded, torch.tensor(turn_counts)))
        acts = torch.zeros(len(vectors), dtype=torch.long)
        return scores, nn.functional.cross_entropy(self.model.act_head(vectors), acts)


def label_dialogues(dialogues: Sequence[Texts], act: str) -> list[Turns]:
    """Choose dialogues of the paper's length, and give every turn the same act, since speed does not depend on it."""
    long_enough = [utterances for utterances in dialogues if len(utterances) >= 5]
    labelled = []
    for utterances in long_enough[:DIALOGUES]:
        labelled.append(tuple(Turn(text, act=act) for text in utterances))
    return labelled


def compare_training(_: Scorer, workload: Workload) -> Iterator[str]:
    """Time an epoch of the package's steps, and the fastest of several plain ways to take the same pairs."""
    recipe = load_recipe("m-dicoh")
    assert isinstance(recipe, Recipe)
    scorer = Scorer.from_pretrained("paper", device="cpu")
    model = scorer.model.train()
    plain_models = nn.ModuleList(PlainModel(scorer, packs=packs) for packs in (True, False))
    optimizer = torch.optim.Adam(plain_models.parameters())  # They include those of `model`.

    originals = label_dialogues(workload.short, model.config.act_labels[0])
    corpus = Corpus("dialogues", originals, {})
    make_batch = BatchMaker([corpus], recipe, scorer)
    objective = PaperObjective(model)
    steps = plan_epoch([corpus], recipe, 0)

    def learn(loss: Tensor) -> None:
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    def run_epoch() -> None:
        for step in steps:
            learn(objective(make_batch(step, Random(0), model.device)))

    def run_plain_steps(plain_model: nn.Module, size: int) -> None:
        for start in range(0, PLAIN_PAIRS, size):
            learn(plain_model(originals[start : start + size]))

    # A pair's mirror has the same loss and is never computed, so it does not count.
    ours = len(originals) * recipe.perturbations_per_epoch / time_call(run_epoch)
    plain = PLAIN_PAIRS / min(time_call(run_plain_steps, *way) for way in product(plain_models, PLAIN_BATCH_SIZES))
    yield f"training: {ours:,.0f} distinct pairs/s, against {plain:,.1f} pair by pair: {ours / plain:.1f}x"
