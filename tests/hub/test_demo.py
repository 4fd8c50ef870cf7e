import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import yaml
from playwright.sync_api import expect

from chats import BROKEN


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
    page = browser.new_page()
    page.goto(url)
    page.get_by_label("Conversation").fill("\n".join(lines))
    page.get_by_role("button", name="Score").click()
    expect(page.locator(".turn").last).to_contain_text(lines[-1], timeout=60_000)
    return page.locator(".turn")


def test_the_demo_colours_each_turn(browser, scorer, monkeypatch, tmp_path):
    lines = [*BROKEN, "<img src=x onerror=alert(1)> **ok**"]
    with serving(["-m", "modeling_dicoh", "demo"], monkeypatch, "--port") as url:
        turns = paste(browser, url, lines)
        assert turns.locator("b").all_inner_texts() == [
            f"{score:.2f}" for score in scorer.score([lines])[0].turn_scores
        ]
        assert turns.locator("img").count() == 0
        colours = turns.evaluate_all(
            "turns => turns.map(t => getComputedStyle(t).backgroundColor.match(/\\d+/g).map(Number))"
        )
        assert [red > green for red, green, *_ in (colours[1], colours[3])] == [False, True]
        turns.page.screenshot(path=tmp_path / "demo.png")


def test_a_pushed_space_runs_by_itself(browser, dicoh, hub, trained, monkeypatch, tmp_path):
    assert dicoh("push", trained, "me/demo", "--space").status == 0
    for name, content in hub.repositories["space", "me/demo"].files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    settings = next(yaml.safe_load_all((tmp_path / "README.md").read_text()))
    assert settings["sdk"] == "gradio"
    with serving([tmp_path / settings["app_file"]], monkeypatch) as url:
        assert paste(browser, url, BROKEN[:2]).count() == 2
