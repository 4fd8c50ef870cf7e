import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
import yaml
from bs4 import BeautifulSoup

from chats import BROKEN, GERMAN, HOTEL, write_lines
from extras import require

require("gradio", "playwright")
from playwright.sync_api import expect  # noqa: E402

from modeling_dicoh.integrations.demo import EXAMPLES, show_file, show_text  # noqa: E402


@contextmanager
def serving(command, monkeypatch, port_flag=None):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    if port_flag:
        command = [*command, port_flag, str(port)]
    else:
        monkeypatch.setenv("GRADIO_SERVER_PORT", str(port))
    with subprocess.Popen([sys.executable, *command]) as server:
        try:
            for _ in range(600):
                with socket.socket() as client:
                    if server.poll() is not None or client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def paste(browser, url, lines):
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto(url)
    page.get_by_role("textbox", name="Conversation").fill("\n".join(lines))
    page.get_by_role("button", name="Score").click()
    expect(page.locator(".turn").last).to_contain_text(lines[-1], timeout=60_000)
    return page.locator(".turn")


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.parametrize("role", [None, "assistant"])
def test_pasted_text_scores_as_in_the_command(dicoh, scorer, tmp_path, name, role):
    (tmp_path / "pasted").write_text(EXAMPLES[name])
    (result,) = dicoh("score", tmp_path / "pasted", *(["--role", role] if role else [])).records
    shown = BeautifulSoup(show_text(scorer, EXAMPLES[name], role), "html.parser")
    figures = ["–" if score is None else f"{score:.2f}" for score in result["turn_scores"]]
    assert [figure.text for figure in shown.select(".figure")] == figures
    assert [note.text for note in shown.select(".break .notes b")] == [
        f"break: {found['reason']}" for found in result["breaks"]
    ]
    assert role or bool(result["breaks"]) != name.startswith("Sound")


def test_the_demo_warns_and_refuses_in_words(scorer, tmp_path):
    assert "unknown words" in show_text(scorer, "\n".join(GERMAN), None)
    assert "pasted text, line 1: not valid JSON" in show_text(scorer, '{"messages": [oops]}', None)
    assert "too much for the demo" in show_file(scorer, write_lines(tmp_path / "a.jsonl", [["a", "b"]] * 5001), None)


def test_the_demo_in_a_browser(browser, monkeypatch, tmp_path):
    lines = [*BROKEN, "<img src=x onerror=alert(1)> **ok**", "שלום, מה שלומך?", "x" * 200]
    with serving(["-m", "modeling_dicoh", "demo"], monkeypatch, "--port") as url:
        turns = paste(browser, url, lines)
        page = turns.page
        assert turns.locator(".text").all_inner_texts() == lines
        assert turns.nth(6).locator(".text").evaluate("text => getComputedStyle(text).direction") == "rtl"
        assert turns.last.locator(".text").bounding_box()["width"] < page.viewport_size["width"]
        page.get_by_role("button", name="Stuck").click()
        expect(turns).to_have_count(4, timeout=30_000)
        expect(page.locator(".break")).to_contain_text("break: repeats")

        page.get_by_role("tab", name="File").click()
        page.locator("input[type=file]").set_input_files(write_lines(tmp_path / "a.jsonl", [HOTEL, BROKEN]))
        report = page.frame_locator("iframe")
        expect(report.locator("#command")).to_have_text("dicoh filter a.jsonl -o kept.jsonl", timeout=30_000)
        report.locator("#breaks a").first.click()
        expect(report.locator(":target .text")).to_have_text(BROKEN[3])


def test_a_pushed_space_runs_by_itself(browser, dicoh, hub, trained, monkeypatch, tmp_path):
    assert dicoh("push", trained, "me/demo", "--space").status == 0
    for name, content in hub.repositories["space", "me/demo"].files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    settings = next(yaml.safe_load_all((tmp_path / "README.md").read_text()))
    assert settings["sdk"] == "gradio"
    assert "transformers" in (tmp_path / "requirements.txt").read_text()
    with serving([tmp_path / settings["app_file"]], monkeypatch) as url:
        assert paste(browser, url, BROKEN[:2]).count() == 2
