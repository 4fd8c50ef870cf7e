"""Probes the turn head on real logs: which sound replies it flags, and whether it catches plain failures."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.inputs import read_dialogues
from dataset_scripts.ratings import DOUBTFUL, attach_ratings
from dataset_scripts.splits import assign_half
from modeling_dicoh import Scorer
from modeling_dicoh.evaluation.turn_ratings import collect_rated_replies

from probes import Figures

STRONG_SYSTEMS = ("gpt-4", "claude", "vicuna-33b")
PLAIN_CASES = Path(__file__).with_name("plain_cases.jsonl")


def read_agent_runs(data: Path, split: str) -> list[Dialogue]:
    """Return one half of an agent's runs. Those of one task, whose id is ``TASK-TRIAL``, stay together."""
    runs = read_dialogues(data / "samples/agent_traces.jsonl.gz")
    return [run for run in runs if assign_half([str(run.id).split("-")[0]]) == split]


def read_chat_logs(path: Path, split: str) -> list[Dialogue]:
    """Return one half of the sample logs. Those with the same prompt stay together."""
    return [log for log in read_dialogues(path) if assign_half([log.utterances[0].text]) == split]


def measure_chats_with_a_break(scorer: Scorer, chats: Sequence[Dialogue]) -> Figures:
    """Count the chats in which a reply of the assistant is a break, and those in which any reply is."""
    by_assistant = [bool(result.breaks) for result in scorer.stream(chats, role="assistant")]
    by_anyone = [bool(result.breaks) for result in scorer.stream(chats)]
    return {"flagged": 100 * np.mean(by_assistant), "without_role": 100 * np.mean(by_anyone), "count": len(chats)}


def measure_strong_models(scorer: Scorer, data: Path, split: str) -> Figures:
    """Count the sound replies of the strongest models in MT-Bench that are flagged."""
    chats = []
    for chat in read_dialogues(data / "ratings/mt_bench.jsonl.gz"):
        if chat.split == split and chat.fields["system"].startswith(STRONG_SYSTEMS):
            chats.append(attach_ratings(chat))
    replies = collect_rated_replies(scorer, chats)
    scores = replies.scores[replies.ratings > DOUBTFUL]
    return {"flagged": 100 * np.mean(scores < scorer.model.config.threshold), "count": len(scores)}


def measure_plain_cases(scorer: Scorer, split: str) -> Figures:
    """Count the cases in ``plain_cases.jsonl`` whose last reply is judged as it should be."""
    cases = [json.loads(line) for line in PLAIN_CASES.read_text("utf-8").splitlines()]
    cases = [case for case in cases if case["split"] == split]
    right, below_a_tenth = [], []
    for case, result in zip(cases, scorer.stream(cases, role="assistant"), strict=True):
        is_break = any(found["turn"] == len(case["messages"]) - 1 for found in result.breaks)
        right.append(is_break == case["is_broken"])
        if case["is_broken"]:
            below_a_tenth.append((result.turn_scores[-1] or 0.0) < 0.1)
    return {"right": 100 * np.mean(right), "broken_below_a_tenth": 100 * np.mean(below_a_tenth), "count": len(cases)}
