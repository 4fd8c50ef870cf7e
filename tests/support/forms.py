"""The same two dialogues in each form that a user may have."""

import csv
import io
import json
from itertools import zip_longest

import datasets
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from chats import BROKEN, HOTEL, messages

DIALOGUES = [HOTEL, BROKEN]
RECORDS = [{"id": f"00{index}", "messages": messages(own), "meta": {"n": index}} for index, own in enumerate(DIALOGUES)]
HEADER = ["Dialogue_ID", "Speaker", "Utterance", "Note"]
# Interleaved.
ROWS = [
    [f"00{index}", "AB"[place % 2], text, "NA"]
    for place, texts in enumerate(zip_longest(*DIALOGUES))
    for index, text in enumerate(texts)
    if text
]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def table(delimiter, above=()):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows([*above, HEADER, *ROWS])
    return stream.getvalue()


def cues(mark):
    blocks = []
    for minute, dialogue in enumerate(DIALOGUES):
        for second, text in enumerate(dialogue):
            timing = f"00:0{minute}:0{second}{mark}000 --> 00:0{minute}:0{second}{mark}900"
            blocks.append(f"{len(blocks) + 1}\n{timing}\n<i>{text}</i>\n\n")
    return "".join(blocks)


def sharegpt(dialogue):
    return {"conversations": [{"from": ("human", "gpt")[i % 2], "value": text} for i, text in enumerate(dialogue)]}


def scene(dialogue):
    speeches = (
        f"<sp who='#{'ab'[i % 2]}'><speaker>X.</speaker><p>{text}<stage>Sits.</stage></p></sp>"
        for i, text in enumerate(dialogue)
    )
    return f"<div type='scene'><head>Scene</head>{''.join(speeches)}</div>"


TEXTS = {
    "utterances.jsonl": lines({"utterances": own} for own in DIALOGUES),
    "lists.jsonl": lines(DIALOGUES),
    "messages.jsonl": lines(RECORDS),
    "lines-named-as.json": lines(RECORDS),
    "array.json": json.dumps(RECORDS, indent=2),
    "one-line.json": json.dumps(DIALOGUES),
    "sharegpt.json": json.dumps([sharegpt(own) for own in DIALOGUES], indent=1),
    "commas.csv": table(","),
    "semicolons.csv": table(";", above=[["Support chats, March"], []]),
    "tabs.tsv": table("\t"),
    "named.txt": "\n\n".join(
        "\n".join(f"{('Ann', 'Dr. Li')[i % 2]}: {t}" for i, t in enumerate(own)) for own in DIALOGUES
    ),
    "plain.txt": "\n\n\n".join("\n".join(own) for own in DIALOGUES) + "\n",
    "film.srt": cues(","),
    "film.vtt": "WEBVTT\n\nNOTE made for tests\n\n" + cues("."),
    "play.xml": f"<TEI xmlns='http://www.tei-c.org/ns/1.0'><body>{''.join(map(scene, DIALOGUES))}</body></TEI>",
}
NAMES = [*TEXTS, "rows.parquet", "book.xlsx", "saved", "cornell"]
NOT_WRITABLE = ("play.xml", "cornell")


def write_form(folder, name):
    path = folder / name
    if name in TEXTS:
        path.write_bytes(TEXTS[name].encode())
    elif name == "rows.parquet":
        pq.write_table(pa.Table.from_pylist(RECORDS), path)
    elif name == "saved":
        datasets.Dataset.from_list(RECORDS).save_to_disk(path)
    elif name == "book.xlsx":
        workbook = openpyxl.Workbook()
        for row in (["Support chats"], [], HEADER, *ROWS[:3], [], *ROWS[3:]):
            workbook.active.append(row)
        workbook.save(path)
    else:
        path.mkdir()
        numbered = [
            [(f"L{index}{place}", text) for place, text in enumerate(own)] for index, own in enumerate(DIALOGUES)
        ]
        rows = {
            "movie_lines.txt": [[key, "u0", "m0", "ANN", text] for own in numbered for key, text in reversed(own)],
            "movie_conversations.txt": [["u0", "u1", "m0", str([key for key, _ in own])] for own in numbered],
        }
        for file, own in rows.items():
            (path / file).write_text("".join(" +++$+++ ".join(row) + "\n" for row in own))
    return path
