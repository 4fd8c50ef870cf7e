import pytest

from modeling_dicoh.curation import html_report

from chats import BROKEN, HOTEL, messages, write_lines

HOSTILE = "</span><script>window.ran = 1</script><img src=x> [bold]so…[/bold] \x1b[2J \u202e =1+1"


def test_the_terminal_shows_scores_acts_and_the_break(dicoh, scorer, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [{"id": "x", "messages": messages(BROKEN)}])
    lines = dicoh("explain", path).out.splitlines()
    (result,) = scorer.score([BROKEN])
    assert lines[0] == f"x: score {result.score:.2f}"
    assert lines[2].split()[:4] == ["1", f"{result.turn_scores[1]:.2f}", "question", "assistant:"]
    assert [line.split()[0] for line in lines if line.endswith("<- break: unrelated")] == ["3"]


def test_escapes_and_markup_stay_text_on_the_terminal(dicoh, tmp_path):
    record = {"id": HOSTILE, "utterances": [HOSTILE, "Hm."], "speakers": [HOSTILE, "B"]}
    out = dicoh("explain", write_lines(tmp_path / "a.jsonl", [record])).out
    assert out.count(r"[bold]so…[/bold] \x1b[2J \u202e") == 3


@pytest.mark.parametrize("model", ["default", "dailydialog", "paper"])
def test_the_report_in_a_browser(browser, dicoh, tmp_path, model):
    hostile = {"id": HOSTILE, "utterances": [HOSTILE, "Hm."], "speakers": [HOSTILE, "B"]}
    records = [{"utterances": utterances} for utterances in (HOTEL, [], BROKEN, ["Hi."])]
    path = write_lines(tmp_path / "a.jsonl", [*records, hostile])
    results = dicoh("score", path, "--model", model).records
    scores = sorted(result["score"] for result in results if result["score"])
    assert dicoh("explain", path, "-o", tmp_path / "report.html", "--show", 4, "--model", model).status == 0

    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert len(requests) == 1
    assert page.get_by_text("Showing 4 of 5 dialogues").is_visible()
    headings = [text.split(" · ")[0] for text in page.locator("h3").all_text_contents()]
    assert headings == [f"{score:.2f}" for score in scores] + ["no score"]
    assert sum(int(text or 0) for text in page.locator(".histogram small").all_text_contents()) == 3
    shown = page.locator(".text").all_text_contents()
    assert set(shown) == {*HOTEL, *BROKEN, "Hm.", HOSTILE.replace("\x1b", r"\x1b").replace("\u202e", r"\u202e")}
    assert page.locator(".text:has(mark.a5)").count() == len(shown)
    assert page.locator("script, img").count() == 0
    assert (BROKEN[3] in page.locator(".break .text").all_text_contents()) == (model != "paper")


def test_a_report_stops_at_its_size_and_says_so(dicoh, tmp_path, monkeypatch):
    monkeypatch.setattr(html_report, "MAX_CHARACTERS", 200)
    dicoh("explain", write_lines(tmp_path / "a.jsonl", [HOTEL] * 9), "-o", tmp_path / "report.html")
    assert "Showing 2 of 9 dialogues" in (tmp_path / "report.html").read_text("utf-8")
