"""Runs recurrent layers over sequences of mixed length, with little padding."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.backends import cpu, mkldnn
from torch.nn.functional import embedding

from .packing import starts_of

MAX_GROUP_STEPS = 4096  # Keeps a group's states in the processor's cache, and bounds memory.
MAX_LONG_GROUP_STEPS = 65536
MAX_KERNEL_STEPS = 32768  # The fused kernels fail on far longer sequences, so those are read in stretches.
FULL_GROUP = 16  # Fewer sequences leave the matrix units idle, which costs more than padding does.
BLOCK_ROWS = 512
GOOD_FILL = 0.7  # In a full group, the shortest member is at least this share of the longest.
LEAST_FILL = 0.4  # The same for a group that would otherwise be too small.


class LengthGroup(NamedTuple):
    """Sequences of similar length, laid out time first. Padding repeats a real position."""

    members: Tensor  # (sequences,)
    lengths: Tensor  # (sequences,)
    positions: Tensor  # (steps, sequences) into the sequences laid end to end
    mask: Tensor  # (steps, sequences) true at real steps


def _round_up(count: int, digits: int = 4) -> int:
    """Round a count up to a few significant binary digits, so that few tensor shapes occur.

    oneDNN compiles and keeps a kernel for each shape, which costs time and memory.
    """
    unit = 1 << max(count.bit_length() - digits, 0)
    return count + -count % unit


def group_by_length(lengths: Tensor) -> Iterator[LengthGroup]:
    """Yield groups of sequences of similar length, the longest first."""
    starts = starts_of(lengths)
    negated, order = torch.sort(-lengths, stable=True)  # Negated, because bisection needs an ascending list.
    ascending = negated.tolist()
    first = 0
    while first < len(ascending):
        size = _choose_group_size(ascending, first)
        members = order[first : first + size]
        member_lengths = lengths[members]
        steps = torch.arange(_round_up(-ascending[first]), device=lengths.device)[:, None]
        positions = starts[members] + torch.minimum(steps, member_lengths - 1)
        yield LengthGroup(members, member_lengths, positions, steps < member_lengths)
        first += size


def _choose_group_size(negated_lengths: list[int], first: int) -> int:
    """Return how many sequences to take from ``first`` on. It is a power of two, so that few shapes occur."""
    longest = -negated_lengths[first]
    similar = bisect_right(negated_lengths, -longest * GOOD_FILL) - first
    size = min(similar, MAX_GROUP_STEPS // longest)
    if size < FULL_GROUP:
        passable = bisect_right(negated_lengths, -longest * LEAST_FILL) - first
        size = max(1, min(passable, FULL_GROUP, MAX_LONG_GROUP_STEPS // longest))
    return 2 ** (size.bit_length() - 1)


def join_in_order(parts: list[Tensor], places: list[Tensor]) -> Tensor:
    """Join the groups' results, and put each row at its place."""
    return torch.cat(parts).index_select(0, torch.cat(places).argsort())


@cache
def cpu_has_bfloat16() -> bool:
    return hasattr(torch.cpu, "get_capabilities") and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _run_in_stretches(lstm: nn.RNNBase, stretches: Iterable[Tensor]) -> Iterator[Tensor]:
    """Yield the states over each stretch of one run of inputs, which are ``(steps, sequences, features)``."""
    # Under autocast, the fused CPU kernel crashes on a processor that lacks the narrow type.
    can_narrow = torch.get_autocast_dtype("cpu") == torch.bfloat16 and cpu_has_bfloat16()
    state = None
    for inputs in stretches:
        with torch.autocast("cpu", enabled=False) if inputs.is_cpu and not can_narrow else nullcontext():
            states, state = lstm(inputs.to(lstm.all_weights[0][0].dtype), state)
        yield states


def run_lstm(lstm: nn.RNNBase, inputs: Tensor) -> Tensor:
    """Return the states of an LSTM or a GRU over inputs of shape ``(steps, sequences, features)``."""
    parts = list(_run_in_stretches(lstm, inputs.split(MAX_KERNEL_STEPS)))
    return parts[0] if len(parts) == 1 else torch.cat(parts)


def apply_in_blocks(function: Callable[..., Tensor], *tensors: Tensor) -> Tensor:
    """Apply a function that treats each row of its tensors independently.

    When scoring on a CPU, it gets a block of rows at a time. Blocks have one shape, and fit in the processor's cache.
    """
    if len(tensors[0]) <= BLOCK_ROWS or not (tensors[0].is_cpu and torch.is_inference_mode_enabled()):
        return function(*tensors)
    blocks_by_tensor = [tensor.split(BLOCK_ROWS) for tensor in tensors]
    return torch.cat([function(*blocks) for blocks in zip(*blocks_by_tensor, strict=True)])


def prefers_onednn() -> bool:
    """Tell whether oneDNN multiplies float32 matrices faster than PyTorch's usual library does.

    MKL leaves the AVX-512 units of other makers' processors idle. Without such units, it is the faster one.
    """
    return mkldnn.is_available() and bool(mkldnn.enabled) and cpu.get_cpu_capability() == "AVX512"


class Dense(nn.Linear):
    """A linear layer over rows, which takes the fastest kernel that a CPU has for them."""

    def forward(self, input: Tensor) -> Tensor:
        if input.is_cpu and torch.is_autocast_enabled("cpu"):
            padding = _round_up(len(input), digits=3) - len(input)
            return super().forward(nn.functional.pad(input, (0, 0, 0, padding)))[: len(input)]
        return apply_in_blocks(self._forward_block, input)

    def _forward_block(self, rows: Tensor) -> Tensor:
        is_scoring = rows.is_cpu and rows.dtype == torch.float32 and torch.is_inference_mode_enabled()
        if is_scoring and len(rows) == BLOCK_ROWS and prefers_onednn():
            return super().forward(rows.to_mkldnn()).to_dense()
        return super().forward(rows)


class Pooled(NamedTuple):
    vectors: Tensor  # (sequences, 2 * hidden) the states, weighted by attention
    attention: Tensor  # (items,) sums to one within each sequence
    ends: Tensor  # (sequences, 2 * hidden) the last state of each direction


class AttentiveBiLSTM(nn.Module):
    """A BiLSTM whose states are pooled by attention: the paper's layer for both words and utterances.

    The two directions are separate LSTMs over right-padded input, because that form takes PyTorch's
    fused CPU kernel and packed sequences do not.
    """

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.forward_lstm = nn.LSTM(input_size, hidden_size)
        self.backward_lstm = nn.LSTM(input_size, hidden_size)
        self.attention = nn.Linear(2 * hidden_size, 1, bias=False)

    def forward(self, table: Tensor, items: Tensor, lengths: Tensor) -> Pooled:
        """Read each sequence in both directions, and pool its states.

        Args:
            table: The input vectors, one a row.
            items: The rows of ``table`` that make up the sequences, end to end.
            lengths: The number of items in each sequence.
        """
        groups = list(group_by_length(lengths))
        results = [self._read_group(table, items, group) for group in groups]
        members = [group.members for group in groups]
        positions = [group.positions[group.mask] for group in groups]
        return Pooled(
            vectors=join_in_order([result.vectors for result in results], members),
            attention=join_in_order([result.attention for result in results], positions),
            ends=join_in_order([result.ends for result in results], members),
        )

    def _read_group(self, table: Tensor, items: Tensor, group: LengthGroup) -> Pooled:
        if len(group.members) == 1 and len(group.mask) > MAX_KERNEL_STEPS:
            return self._read_very_long(table, items[group.positions[group.mask]])
        steps = torch.arange(len(group.mask), device=table.device)[:, None]
        # Reverse within each length, so that padding never reaches the backward state.
        mirror = torch.where(group.mask, group.lengths - 1 - steps, steps)
        rows = items[group.positions]
        forward = run_lstm(self.forward_lstm, embedding(rows, table))  # (steps, sequences, hidden)
        backward = run_lstm(self.backward_lstm, embedding(rows.gather(0, mirror), table))  # in mirrored order

        # Mirroring the logits and weights is the same as mirroring the states, and far cheaper.
        forward_vector, backward_vector = self.attention.weight[0].to(forward.dtype).chunk(2)
        logits = (forward * forward_vector).sum(2) + (backward * backward_vector).sum(2).gather(0, mirror)
        weights = logits.float().masked_fill(~group.mask, -torch.inf).softmax(dim=0).to(forward.dtype)
        forward_pooled = (weights[..., None] * forward).sum(0)  # (sequences, hidden)
        backward_pooled = (weights.gather(0, mirror)[..., None] * backward).sum(0)

        last = (group.lengths - 1) * len(group.members) + torch.arange(len(group.members), device=table.device)
        ends = [states.flatten(0, 1).index_select(0, last) for states in (forward, backward)]
        return Pooled(torch.cat([forward_pooled, backward_pooled], dim=1), weights[group.mask], torch.cat(ends, dim=1))

    def _read_very_long(self, table: Tensor, rows: Tensor) -> Pooled:
        """Read one sequence whose states would not fit in memory: once for the attention, and again to pool them."""

        def read(lstm: nn.LSTM, ordered: Tensor) -> Iterator[Tensor]:
            stretches = (embedding(part[:, None], table) for part in ordered.split(MAX_KERNEL_STEPS))
            return (states[:, 0].float() for states in _run_in_stretches(lstm, stretches))

        directions = [(self.forward_lstm, rows), (self.backward_lstm, rows.flip(0))]
        # Filled in place, because small results that are kept between large ones leave the heap full of holes.
        logits = torch.empty(2, len(rows), device=table.device)
        for side, vector in enumerate(self.attention.weight[0].chunk(2)):
            for start, states in zip(range(0, len(rows), MAX_KERNEL_STEPS), read(*directions[side]), strict=True):
                logits[side, start : start + len(states)] = (states * vector).sum(1)
        weights = (logits[0] + logits[1].flip(0)).softmax(dim=0)

        vectors, ends = [], []
        for direction, ordered_weights in zip(directions, (weights, weights.flip(0)), strict=True):
            pooled = torch.zeros((), device=table.device)
            for states, part in zip(read(*direction), ordered_weights.split(MAX_KERNEL_STEPS), strict=True):
                pooled = pooled + (part[:, None] * states).sum(0)
            vectors.append(pooled)
            ends.append(states[-1])
        return Pooled(*(part.to(table.dtype) for part in (torch.cat(vectors)[None], weights, torch.cat(ends)[None])))


class CausalLSTM(nn.Module):
    """A forward-only LSTM, whose state at an item depends on nothing after it."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(input_size, hidden_size)

    def forward(self, table: Tensor, items: Tensor, lengths: Tensor) -> Tensor:
        """Return the state after each item. The arguments are those of :meth:`AttentiveBiLSTM.forward`."""
        states, places = [], []
        for group in group_by_length(lengths):
            real = group.mask.flatten().nonzero()[:, 0]
            padded = run_lstm(self.lstm, embedding(items[group.positions], table))
            states.append(padded.flatten(0, 1).index_select(0, real))
            places.append(group.positions.flatten()[real])
        return join_in_order(states, places)  # (items, hidden)
