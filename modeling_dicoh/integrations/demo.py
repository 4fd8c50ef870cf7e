"""A Gradio app that reads and scores pasted text, or a small file, as the commands do."""

import shlex
from functools import partial
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.inputs import read_dialogues
from dataset_scripts.options import ReadOptions
from dataset_scripts.source import Source

from ..curation.explanation import explain
from ..curation.html_report import Request, render_dialogues, render_report
from ..plain_text import escape_controls
from ..scoring.scorer import Scorer

MAX_FILE_BYTES = 2_000_000
MAX_CHARACTERS = 2_000_000  # A file may be compressed, so its text is counted too.
MAX_DIALOGUES = 5000
NARROW_MARGINS = "@media (max-width: 40rem) { .app, .html-container { padding-inline: 4px !important; } }"
EVERYONE = "everyone"
EXAMPLES = {
    "Off topic": """\
Guest: Hi, I'd like a room for two nights.
Clerk: Of course. Would you like a single or a double?
Guest: A double, please. Is breakfast included?
Clerk: My brother sold his motorbike last spring.
Guest: Sorry, I asked about breakfast.""",
    "Stuck": """\
[09:14] User: My parcel has not arrived.
[09:14] Assistant: I am sorry to hear that. What is your order number?
[09:15] User: It is 4471.
[09:15] Assistant: I am sorry to hear that. What is your order number?""",
    "Cut off, in JSON": """\
{"messages": [
  {"role": "system", "content": "You are a patient cook."},
  {"role": "user", "content": "How do I keep rice from sticking?"},
  {"role": "assistant", "content": "Rinse it until the water runs clear, which washes off the loose starch. Then \
simmer it under a lid without stirring, and when the water is gone, take the pan off the heat and let the"}
]}""",
    "Sound, with code": """\
User: How do I reverse a list in Python?
Assistant: Use a slice with a step of minus one, which gives you a reversed copy of the list:
```python
backwards = items[::-1]
```
User: And without making a copy?
Assistant: Call the reverse method on the list. It changes the list in place and returns nothing.""",
}
INTRODUCTION = (
    "# DiCoh\nSee where a conversation breaks, and why. A score says whether a reply fits what came before it, "
    "and nothing of whether it is true, safe or helpful."
)


def _read(source: Source) -> tuple[list[Dialogue], str]:
    """Return the dialogues of a small input, and a paragraph on how they were read."""
    notes: list[str] = []
    dialogues, size = [], 0
    for dialogue in read_dialogues(source, ReadOptions(on_note=notes.append, on_read=notes.append)):
        dialogues.append(dialogue)
        size += sum(len(turn.text) for turn in dialogue.turns)
        if size > MAX_CHARACTERS or len(dialogues) > MAX_DIALOGUES:
            raise InputError(f"{source.label}: this is too much for the demo. Run dicoh explain on it.")
    return dialogues, _make_paragraph(" ".join(notes), "notes")


def _make_paragraph(text: object, kind: str) -> str:
    return f'<p class="{kind}" style="overflow-wrap:anywhere">{escape(escape_controls(text))}</p>'


def _parse_role(choice: str | None) -> str | None:
    return None if choice in (None, "", EVERYONE) else choice


def show_text(scorer: Scorer, text: str, choice: str | None) -> str:
    """Return the HTML for pasted text, which is read as ``dicoh score -`` would read it."""
    role = _parse_role(choice)
    if not text.strip():
        return _make_paragraph("Paste a conversation first.", "error")
    try:
        with TemporaryDirectory(prefix="dicoh-") as folder:
            path = Path(folder, "stream")
            path.write_bytes(text.encode("utf-8", "replace"))
            dialogues, notes = _read(Source(path, "pasted text", is_copy=True))
        scored = zip(dialogues, scorer.stream(dialogues, role=role), strict=True)
        return render_dialogues([explain(scorer, dialogue, result, role) for dialogue, result in scored]) + notes
    except InputError as error:
        return _make_paragraph(error, "error")


def show_file(scorer: Scorer, upload: str | None, choice: str | None) -> str:
    """Return the HTML for an uploaded file: its report, in a frame."""
    if upload is None:
        return ""
    path, role = Path(upload), _parse_role(choice)
    request = Request(path.name, shlex.join([path.name, *(["--role", role] if role else [])]), role)
    try:
        dialogues, notes = _read(Source(path, path.name))
        page = render_report(scorer, zip(dialogues, scorer.stream(dialogues, role=role), strict=True), request).page
    except InputError as error:
        return _make_paragraph(error, "error")
    page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)  # Or its links would lead to the app.
    style = "width:100%;height:80vh;border:0"
    return f'{notes}<iframe title="Report" sandbox="" style="{style}" srcdoc="{escape(page)}"></iframe>'


def build(scorer: Scorer) -> gr.Blocks:
    """Build the app."""
    first = next(iter(EXAMPLES.values()))
    # Uploads are deleted after an hour.
    with gr.Blocks(title="DiCoh", analytics_enabled=False, delete_cache=(600, 3600)) as app:
        gr.Markdown(INTRODUCTION)
        role = gr.Dropdown(
            [EVERYONE, "assistant"], value=EVERYONE, label="Judge the replies of", allow_custom_value=True
        )
        with gr.Tab("Paste"), gr.Row():
            with gr.Column(min_width=260):
                text = gr.Textbox(first, label="Conversation", info="A transcript, JSON or a table", lines=8)
                button = gr.Button("Score", variant="primary")
                examples = gr.Examples(
                    list(EXAMPLES.values()), text, example_labels=list(EXAMPLES), cache_examples=False
                )
            with gr.Column(min_width=260):
                scores = gr.HTML(show_text(scorer, first, None), padding=False)
        with gr.Tab("File"):
            upload = gr.File(label=f"A file of conversations, of up to {MAX_FILE_BYTES // 10**6} MB", height=140)
            report = gr.HTML(padding=False)
        score = partial(show_text, scorer)
        gr.on([button.click, role.change], score, [text, role], scores, api_name="score")
        examples.load_input_event.then(score, [text, role], scores, api_visibility="private")
        gr.on([upload.change, role.change], partial(show_file, scorer), [upload, role], report, api_name="report")
    return app


def launch(scorer: Scorer, **server: Any) -> None:
    """Serve the app. ``server`` goes to Gradio's ``launch``."""
    # System fonts, so that the page asks no other server for anything.
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"])
    build(scorer).launch(theme=theme, css=NARROW_MARGINS, max_file_size=MAX_FILE_BYTES, **server)
