"""Conversations and files for the tests."""

import json
import zipfile
from itertools import product
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
HOTEL = [
    "Hi, I'd like a room for two nights.",
    "Of course. Would you like a single or a double?",
    "A double, please. Is breakfast included?",
    "Yes, breakfast is served from seven to ten.",
]
BROKEN = [
    "My laptop won't connect to the office printer.",
    "Is the printer switched on?",
    "Yes, and it prints from my phone just fine.",
    "Penguins raise their chicks on the ice.",
    "What? I need help with the printer.",
]
GERMAN = ["Entschuldigung, wann fährt der nächste Zug nach Hamburg?", "Leider erst morgen früh, heute streiken alle."]
DRINKS = ["tea", "coffee", "juice", "milk", "water", "cocoa"]
SIZES = ["small", "medium", "large"]
DAYS = ["monday", "friday", "sunday"]
TINY_RECIPE = {
    "model": {"utterance_hidden_size": 8, "dialogue_hidden_size": 8, "turn_hidden_size": 8, "projection_size": 8},
    "epochs": 2,
    "dialogues_per_batch": 8,
    "learning_rate": 0.02,
    "validation_perturbations": 2,
}
TINY_PAIR_RECIPE = {
    "model": {"hidden_size": 16, "projection_size": 8, "entity_tags": False},
    "epochs": 10,
    "pairs_per_batch": 32,
    "learning_rate": 0.02,
}


def orders():
    """54 dialogues with acts, whose order is easy to learn."""
    return [
        {
            "id": f"{drink}-{size}-{day}",
            "utterances": [
                f"Hello, do you have {drink}?",
                f"Yes, which size of {drink}?",
                f"Make it {size}, for {day}.",
                f"One {size} {drink}, ready on {day}.",
                "Thanks, bye.",
            ],
            "acts": ["question", "question", "request", "inform", "inform"],
        }
        for drink, size, day in product(DRINKS, SIZES, DAYS)
    ]


def rate_shouting():
    """Exchanges whose reply is broken when it is in capitals, which an uncased encoder cannot see."""
    records = []
    for drink, size, day, opening in product(DRINKS, SIZES, DAYS, ("Hello,", "Yes,", "Thanks,", "Any", "One")):
        request, reply = f"{opening} {size} {drink} for {day}?", f"one {drink}, ready on {day}."
        records.append({"utterances": [request, reply], "turn_ratings": [None, 1]})
        records.append({"utterances": [request, reply.upper()], "turn_ratings": [None, 0]})
    return records


def messages(utterances):
    return [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(utterances)]


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def zipped(path, files):
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)


def encoder_recipe(folder, encoder, base="accurate"):
    settings = TINY_RECIPE | {"base": base, "model": TINY_RECIPE["model"] | {"sentence_encoder": str(encoder)}}
    (folder / "recipe.yaml").write_text(yaml.safe_dump(settings))
    return folder / "recipe.yaml"


def read_lines(text):
    return [json.loads(line) for line in text.splitlines()]
