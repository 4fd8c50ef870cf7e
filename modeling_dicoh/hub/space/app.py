"""A Gradio app that colours each turn of a conversation by its score. It stands alone, to run as a Space."""

from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

EXAMPLE = """\
Guest: Hi, I'd like a room for two nights.
Clerk: Of course. Would you like a single or a double?
Guest: A double, please. Is breakfast included?
Clerk: My brother sold his motorbike last spring.
Guest: Sorry, I asked about breakfast."""


def render(pipe: Any, conversation: str) -> str:
    lines = [f"{turn.speaker}: {turn.text}" if turn.speaker else turn.text for turn in pipe.read(conversation)]
    result = pipe(conversation)
    if result["score"] is None:
        return "<p>Enter at least two utterances, one a line.</p>"
    scores = result["turn_scores"] or [None] * len(lines)
    acts = result["acts"] or [None] * len(lines)
    reasons = {found["turn"]: found["reason"] for found in result.get("breaks") or ()}
    rows = []
    for index, line in enumerate(lines):
        notes = [acts[index]] if acts[index] else []
        if index in reasons:
            notes.append(f"break: {reasons[index]}" if reasons[index] else "break")
        if index == result["weakest_turn"]:
            notes.append("weakest reply")
        if line.strip():
            rows.append(render_turn(line, scores[index], ", ".join(notes)))
    return f"<h3>Coherence: {result['score']:.2f}</h3>{''.join(rows)}"


def render_turn(line: str, score: float | None, note: str) -> str:
    colour, figure = "transparent", ""
    if score is not None:
        colour, figure = f"hsl({10 + 130 * score:.0f} 75% 50% / 0.3)", f"{score:.2f}"
    style = f"background:{colour};display:flex;gap:1em;padding:.5em .8em;margin:4px 0;border-radius:6px"
    cells = f'<b>{figure}</b><span style="flex:1">{escape(line)}</span><i>{escape(note)}</i>'
    return f'<div class="turn" style="{style}">{cells}</div>'


def build(pipe: Any) -> gr.Blocks:
    """Build the app around a ``dialogue-coherence`` pipeline."""
    with gr.Blocks(title="DiCoh", analytics_enabled=False) as app:
        gr.Markdown(
            "# DiCoh\nPaste a conversation, one utterance a line. Each turn gets the probability that it follows "
            "what came before it. That says nothing of truth, safety or helpfulness."
        )
        with gr.Row():
            with gr.Column():
                conversation = gr.Textbox(EXAMPLE, label="Conversation", lines=10)
                button = gr.Button("Score", variant="primary")
            with gr.Column():
                scores = gr.HTML(render(pipe, EXAMPLE))
        button.click(lambda text: render(pipe, text), conversation, scores, api_name="score")
    return app


def launch(pipe: Any, **server: Any) -> None:
    # System fonts, so that the page asks no other server for anything.
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"])
    build(pipe).launch(theme=theme, **server)


if __name__ == "__main__":
    from transformers import pipeline

    model = str(Path(__file__).with_name("model"))
    launch(pipeline("dialogue-coherence", model=model, trust_remote_code=True))  # type: ignore[call-overload]
