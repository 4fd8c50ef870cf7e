import re
import shlex
from bisect import bisect

import pytest

from modeling_dicoh.curation import html_report

from chats import BROKEN, GERMAN, HOTEL, messages, write_lines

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


def open_report(browser, dicoh, path, *flags, **page_options):
    assert dicoh("explain", path, "-o", path.with_name("report.html"), *flags).status == 0
    page = browser.new_page(**page_options)
    page.goto(path.with_name("report.html").as_uri())
    return page


def read_table(page, name):
    return [row.split("\t") for row in page.locator(f"#{name} tr").all_inner_texts()[1:]]


@pytest.mark.parametrize("model", ["default", "dailydialog", "paper"])
def test_the_report_shows_the_worst_dialogues_as_text(browser, dicoh, tmp_path, model):
    hostile = {"id": HOSTILE, "utterances": [HOSTILE, "Hm."], "speakers": [HOSTILE, "B"]}
    records = [{"utterances": utterances} for utterances in (HOTEL, BROKEN)]
    path = write_lines(tmp_path / "a.jsonl", [*records, hostile, [], ["Hi."]])
    page, requests = open_report(browser, dicoh, path, "--show", 4, "--model", model), []
    page.on("request", lambda request: requests.append(request.url))
    page.reload()
    assert len(requests) == 1
    assert page.get_by_text("Showing 4 of 5 dialogues").is_visible()
    assert page.locator("main .place").last.inner_text() == f"{path}, line 4 · no score"
    shown = page.locator("main .text").all_text_contents()
    assert set(shown) == {*HOTEL, *BROKEN, "Hm.", HOSTILE.replace("\x1b", r"\x1b").replace("\u202e", r"\u202e")}
    assert page.locator("main .text:has(mark.a5)").count() == len(shown)
    assert page.locator("script, img").count() == 0
    assert (BROKEN[3] in page.locator(".break .text").all_text_contents()) == (model != "paper")


@pytest.fixture
def pile(tmp_path):
    """Chats with all manner of scores, an empty reply, and one that cannot be judged."""
    chats = [[*HOTEL[:3], reply] for reply in (*HOTEL, *BROKEN, "Yes.", "No.", "Maybe tomorrow.", "")]
    chats += [BROKEN, GERMAN, [*HOTEL[:2], BROKEN[3]]]
    return write_lines(tmp_path / "my chats.jsonl", [{"messages": messages(chat)} for chat in chats])


def test_the_report_counts_as_the_filter_does(browser, dicoh, pile, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = open_report(browser, dicoh, pile, "--role", "assistant")
    _, *command = shlex.split(page.locator("#command").inner_text())
    rows = read_table(page, "thresholds")
    assert len({count for _, count, _ in rows}) > 2
    for threshold, count, _ in rows:
        rule = [] if threshold.startswith("no rule") else ["--min-turn-score", threshold]
        assert f"; rejected {count}.\n" in dicoh(*command, *rule).err
    summary = [line.split() for line in dicoh(*command).err.splitlines()]
    assert len(read_table(page, "reasons")) > 1
    assert all(row in summary for row in read_table(page, "reasons"))


def test_the_report_lists_every_break_and_nothing_else_is_red(browser, dicoh, scorer, pile):
    page = open_report(browser, dicoh, pile, "--role", "assistant")
    results = dicoh("score", pile, "--role", "assistant").records
    judged = [(line, result) for line, result in enumerate(results, 1) if not result["warnings"]]
    expected = {(f"{pile}, line {line}", str(found["turn"])) for line, result in judged for found in result["breaks"]}
    reached = set()
    for link in page.locator("#breaks a").all():
        link.click()
        place = page.locator("article:has(:target) .place bdi").inner_text()
        reached.add((place, page.locator(":target .index").inner_text()))
    assert reached == expected
    colours = page.locator("main .turn").evaluate_all(
        "turns => turns.map(turn => getComputedStyle(turn).backgroundColor.match(/\\d+/g).map(Number))"
    )
    assert sum(red > green for red, green, *_ in colours) == len(expected)

    weakest = sorted(result["turn_scores"][result["weakest_turn"]] for _, result in judged)
    border = bisect(weakest, scorer.model.config.threshold)
    for section, score in (("below", weakest[border - 1]), ("above", weakest[border])):
        assert page.locator(f"#{section} .place").first.inner_text().endswith(f"{score:.3f}")


def test_on_a_phone_the_text_is_wide_and_a_long_turn_folds(browser, dicoh, tmp_path):
    long = " ".join(f"Room {number} is free." for number in range(200))
    path = write_lines(tmp_path / "a.jsonl", [{"messages": messages([HOTEL[0], long, "x" * 300])}])
    page = open_report(browser, dicoh, path, viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    text = page.locator("main .text").nth(1)
    assert text.bounding_box()["width"] > 300
    assert len(text.inner_text()) < 500
    assert text.inner_text().endswith("Room 199 is free.")
    text.locator("summary").click()
    assert re.sub(r"\n[\d,]+ more characters\n|\n", "", text.inner_text()) == long


def test_a_report_stops_at_its_size_and_says_how_to_get_the_rest(dicoh, tmp_path, monkeypatch):
    monkeypatch.setattr(html_report, "MAX_CHARACTERS", 200)
    command = ["explain", write_lines(tmp_path / "a.jsonl", [BROKEN] * 9), "-o", tmp_path / "report.html"]
    assert "It leaves out 7 that have a break. For all of them, add --show 9." in dicoh(*command).err
    assert "Showing 2 of 9 dialogues" in (tmp_path / "report.html").read_text("utf-8")
    dicoh(*command, "--show", 9)
    assert "Showing 9 of 9 dialogues" in (tmp_path / "report.html").read_text("utf-8")
