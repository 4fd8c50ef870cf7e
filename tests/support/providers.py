"""One chat, with reasoning and a tool, as each provider and library logs it."""

QUESTION, ANSWER = "When does the last ferry leave?", "The last ferry leaves at nine."
THOUGHT, RESULT = "They want a timetable. I should look it up.", '{"last": "21:00"}'
CALL = {"name": "timetable", "arguments": "{}"}


def text_part(text, kind="text"):
    return {"type": kind, "text": text}


def langchain(wrap):
    return [
        wrap("system", {"content": "Be brief."}),
        wrap("human", {"content": QUESTION}),
        wrap("ai", {"content": "", "additional_kwargs": {"tool_calls": [CALL]}}),
        wrap("tool", {"content": RESULT}),
        wrap("ai", {"content": [ANSWER]}),
    ]


def serialise(kind, fields):
    name = {"ai": "AI"}.get(kind, kind.title())
    return {"lc": 1, "type": "constructor", "id": ["langchain", f"{name}Message"], "kwargs": fields}


def sharegpt(*turns):
    return [{"from": speaker, "value": value} for speaker, value in turns]


LOGS = {
    "openai": [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [text_part(QUESTION), {"type": "image_url", "image_url": {"url": "a.png"}}]},
        {"role": "assistant", "content": None, "tool_calls": [{"function": CALL}], "reasoning_content": THOUGHT},
        {"role": "tool", "content": RESULT},
        {"role": "assistant", "content": ANSWER, "refusal": None},
    ],
    "responses": [
        {"role": "user", "content": [text_part(QUESTION, "input_text")]},
        {"type": "reasoning", "summary": [text_part(THOUGHT, "summary_text")]},
        {"type": "file_search_call", "status": "completed", "queries": ["when is the last ferry"]},
        {"type": "function_call", **CALL},
        {"type": "function_call_output", "output": RESULT},
        {"type": "message", "role": "assistant", "content": [text_part(ANSWER, "output_text")]},
    ],
    "anthropic": [
        {"role": "user", "content": QUESTION},
        {
            "role": "assistant",
            "content": [{"type": "thinking", "thinking": THOUGHT}, {"type": "tool_use", "input": {}}],
        },
        {"role": "user", "content": [{"type": "tool_result", "content": [text_part(RESULT)]}]},
        {"role": "assistant", "content": [{"type": "redacted_thinking", "data": "x"}, text_part(ANSWER)]},
    ],
    "gemini": [
        {"role": "user", "parts": [{"text": QUESTION}, {"inlineData": {"data": "AAAA"}}]},
        {"role": "model", "parts": [{"thoughtSignature": "x", "functionCall": CALL}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "timetable", "response": {"last": "21:00"}}}]},
        {"role": "model", "parts": [{"text": THOUGHT, "thought": True}, {"text": ANSWER}]},
    ],
    "langchain": langchain(lambda kind, fields: {"type": kind, **fields}),
    "langchain, stored": langchain(lambda kind, fields: {"type": kind, "data": fields}),
    "langchain, serialised": langchain(serialise),
    "sharegpt": sharegpt(("human", QUESTION), ("function_call", "{}"), ("observation", RESULT), ("gpt", ANSWER)),
    "hermes": sharegpt(
        ("human", QUESTION),
        ("gpt", f"<think>{THOUGHT}</think>\n<tool_call>\n{CALL}\n</tool_call>"),
        ("tool", f"<tool_response>\n{RESULT}\n</tool_response>"),
        ("gpt", f"{THOUGHT}\n</think>\n\n{ANSWER}"),
    ),
    "qwen": [
        {"role": "user", "content": QUESTION},
        {"role": "assistant", "content": f"<tool_call>{CALL}</tool_call>"},
        {"role": "user", "content": f"<tool_response>{RESULT}</tool_response>"},
        {"role": "assistant", "content": f"<think>\n\n</think>\n\n{ANSWER}"},
    ],
    "llama-factory": [
        {"role": "user", "content": [{"type": "text", "value": QUESTION}]},
        {"role": "assistant", "content": [{"type": "tool_call", "value": "{}"}]},
        {"role": "tool", "content": [{"type": "text", "value": RESULT}]},
        {"role": "assistant", "content": [{"type": "reasoning", "value": THOUGHT}, {"type": "text", "value": ANSWER}]},
    ],
    "speech": [
        {"role": "user", "content": [{"type": "input_audio", "transcript": QUESTION}]},
        {"role": "tool", "content": RESULT},
        {"role": "assistant", "content": None, "audio": {"id": "1", "transcript": ANSWER}},
    ],
}
