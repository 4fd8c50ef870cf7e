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
RECORDS = [
    {"id": f"00{index}", "messages": messages(dialogue), "meta": {"n": index}}
    for index, dialogue in enumerate(DIALOGUES)
]
HEADER = ["Dialogue_ID", "Speaker", "Utterance", "Note"]


def interleave_rows():
    rows = []
    for place, texts in enumerate(zip_longest(*DIALOGUES)):
        for index, text in enumerate(texts):
            if text:
                rows.append([f"00{index}", "AB"[place % 2], text, "NA"])
    return rows


ROWS = interleave_rows()


def format_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def format_table(delimiter, above=()):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows([*above, HEADER, *ROWS])
    return stream.getvalue()


def format_cues(mark):
    blocks = []
    for minute, dialogue in enumerate(DIALOGUES):
        for second, text in enumerate(dialogue):
            timing = f"00:0{minute}:0{second}{mark}000 --> 00:0{minute}:0{second}{mark}900"
            blocks.append(f"{len(blocks) + 1}\n{timing}\n<i>{text}</i>\n\n")
    return "".join(blocks)


def make_sharegpt_record(dialogue):
    return {"conversations": [{"from": ("human", "gpt")[i % 2], "value": text} for i, text in enumerate(dialogue)]}


def format_transcript(dialogue):
    return "\n".join(f"{('Ann', 'Dr. Li')[i % 2]}: {text}" for i, text in enumerate(dialogue))


def format_scene(dialogue):
    speeches = (
        f"<sp who='#{'ab'[i % 2]}'><speaker>X.</speaker><p>{text}<stage>Sits.</stage></p></sp>"
        for i, text in enumerate(dialogue)
    )
    return f"<div type='scene'><head>Scene</head>{''.join(speeches)}</div>"


TEXTS = {
    "utterances.jsonl": format_lines({"utterances": dialogue} for dialogue in DIALOGUES),
    "lists.jsonl": format_lines(DIALOGUES),
    "messages.jsonl": format_lines(RECORDS),
    "lines-named-as.json": format_lines(RECORDS),
    "array.json": json.dumps(RECORDS, indent=2),
    "one-line.json": json.dumps(DIALOGUES),
    "sharegpt.json": json.dumps([make_sharegpt_record(dialogue) for dialogue in DIALOGUES], indent=1),
    "commas.csv": format_table(","),
    "semicolons.csv": format_table(";", above=[["Support chats, March"], []]),
    "tabs.tsv": format_table("\t"),
    "named.txt": "\n\n".join(map(format_transcript, DIALOGUES)),
    "plain.txt": "\n\n\n".join("\n".join(dialogue) for dialogue in DIALOGUES) + "\n",
    "film.srt": format_cues(","),
    "film.vtt": "WEBVTT\n\nNOTE made for tests\n\n" + format_cues("."),
    "play.xml": f"<TEI xmlns='http://www.tei-c.org/ns/1.0'><body>{''.join(map(format_scene, DIALOGUES))}</body></TEI>",
}
NAMES = [*TEXTS, "rows.parquet", "book.xlsx", "saved", "cornell"]
NOT_WRITABLE = ("play.xml", "cornell")


def write_form(folder, name):
    """Write the dialogues in the form that one of `NAMES` stands for, and return the path."""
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
        write_cornell(path)
    return path


def write_cornell(folder):
    lines, conversations = [], []
    for index, dialogue in enumerate(DIALOGUES):
        line_ids = [f"L{index}{place}" for place in range(len(dialogue))]
        conversations.append(["u0", "u1", "m0", str(line_ids)])
        for place in reversed(range(len(dialogue))):  # The release lists them backwards too.
            lines.append([line_ids[place], f"u{place % 2}", "m0", ("ANN", "BO")[place % 2], dialogue[place]])
    folder.mkdir()
    for name, rows in (("movie_lines.txt", lines), ("movie_conversations.txt", conversations)):
        (folder / name).write_text("".join(" +++$+++ ".join(row) + "\n" for row in rows))
