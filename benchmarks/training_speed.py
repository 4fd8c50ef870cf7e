"""M-DiCoh's training steps, against the same model run pair by pair with padding, as the paper describes it."""

from collections.abc import Iterator, Sequence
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
from modeling_dicoh.training.recipe_files import load_recipe

from workload import Texts, seconds

PAIRS_A_BATCH = 128


class PlainLayer(nn.Module):
    """A stock BiLSTM with masked attention. Packing is the usual way to keep padding out of it, and skips that work."""

    def __init__(self, layer: AttentiveBiLSTM) -> None:
        super().__init__()
        self.lstm = nn.LSTM(
            layer.forward_lstm.input_size, layer.forward_lstm.hidden_size, bidirectional=True, batch_first=True
        )
        self.attention = layer.attention

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        packed = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
        states, _ = pad_packed_sequence(self.lstm(packed)[0], batch_first=True)
        is_padding = torch.arange(states.shape[1]) >= lengths[:, None]
        return (self.attention(states).masked_fill(is_padding[..., None], -torch.inf).softmax(dim=1) * states).sum(
            dim=1
        )


def compare(_: Scorer, dialogues: Sequence[Texts]) -> Iterator[str]:
    recipe, scorer = load_recipe("m-dicoh"), Scorer.from_pretrained("paper", device="cpu")
    model, lexicon = scorer.model.train(), Lexicon(scorer.tokenizer)
    # Speed does not depend on which act a turn has.
    turns = [tuple(Turn(text, act=model.config.act_labels[0]) for text in own) for own in dialogues if len(own) >= 5][
        :480
    ]
    words, utterances = PlainLayer(model.encoder.bilstm), PlainLayer(model.head.bilstm)
    optimizer = torch.optim.Adam(nn.ModuleList([model, words, utterances]).parameters())

    def learn(loss: Tensor) -> None:
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    def plain_side(side: Sequence[Turns]) -> tuple[Tensor, Tensor]:
        ids = [torch.tensor(own) for own in lexicon.encode(turn.text for dialogue in side for turn in dialogue)]
        embedded = model.encoder.word_vectors(pad_sequence(ids, batch_first=True)).detach()
        vectors = model.encoder.dropout(words(embedded, torch.tensor(list(map(len, ids)))))
        lengths = list(map(len, side))
        scores = model.head.output(
            utterances(pad_sequence(vectors.split(lengths), batch_first=True), torch.tensor(lengths))
        )
        return scores, nn.functional.cross_entropy(model.act_head(vectors), torch.zeros(len(vectors), dtype=torch.long))

    def plain_step(originals: Sequence[Turns]) -> None:
        perturbed = [perturb(own, "uo", Random(0), count=1)[0] for own in originals]
        (first, first_acts), (second, second_acts) = plain_side(originals), plain_side(perturbed)
        learn(model.loss_weights(margin_loss(first, second, 1.0).mean(), first_acts + second_acts))

    corpus = Corpus("dialogues", turns, {})
    make_batch, objective, plan = (
        BatchMaker([corpus], recipe, scorer),
        PaperObjective(model),
        plan_epoch([corpus], recipe, 0),
    )
    ours = (
        len(plan)
        * PAIRS_A_BATCH
        / seconds(lambda: [learn(objective(make_batch(step, Random(0), model.device))) for step in plan])
    )
    plain = PAIRS_A_BATCH / min(
        seconds(plain_step, turns[start : start + PAIRS_A_BATCH]) for start in (0, PAIRS_A_BATCH)
    )
    yield f"training: {ours:,.0f} pairs/s, mirrors included, against {plain:,.1f} pair by pair: {ours / plain:.1f}x"
