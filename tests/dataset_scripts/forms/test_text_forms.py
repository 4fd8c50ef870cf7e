import pytest

from dataset_scripts import InputError
from dataset_scripts.forms.switchboard import classify_act, clean_text


def format_srt(*texts, gap=1):
    cues = []
    for index, text in enumerate(texts):
        second = f"00:00:{index * gap:02}"
        cues.append(f"{index + 1}\n{second},000 --> {second},500\n{text}\n\n")
    return "".join(cues)


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        (["- Ready?\n- Not yet."], ["Ready?", "Not yet."]),
        (["Ready?\n-Not yet."], ["Ready?", "Not yet."]),
        (["- Ready? - Not yet."], ["Ready?", "Not yet."]),
        (
            ["When the bus comes,", "we tell Mr.", "Hale\neverything.", "Fine."],
            ["When the bus comes, we tell Mr. Hale everything.", "Fine."],
        ),
        (["I wonder...", "...where it went.", "Well...", "Look!"], ["I wonder where it went.", "Well...", "Look!"]),
        (
            ['{\\an8}<font color="red">Run!</font>', "[door\nslams]", "♪ ♪", "ANN (panting): I can't."],
            ["Run!", "I can't."],
        ),
        (["Which year?", "1984", "- Salt &amp; pepper."], ["Which year?", "1984", "Salt & pepper."]),
        (["It is\n-5 outside.", "One.\n\nTwo."], ["It is -5 outside.", "One. Two."]),
    ],
)
def test_cues_become_utterances(said, cues, expected):
    assert said("a.srt", format_srt(*cues)) == [expected]


def test_times_and_dashes_are_kept(read):
    (dialogue,) = read("a.srt", format_srt("If you", "say so.\n- I do."))
    assert [(turn.start, turn.end, turn.dash) for turn in dialogue.turns] == [(0, 1.5, False), (1, 1.5, True)]


def test_a_long_pause_starts_a_dialogue(said):
    assert said("a.srt", format_srt("One.", "[rain]", "Two.", gap=6)) == [["One."], ["Two."]]
    assert said("a.srt", format_srt("One.", "[rain]", "Two.", gap=6), pause=20) == [["One.", "Two."]]


@pytest.mark.parametrize(
    "timing",
    [
        "00:00:02,000 -> 00:00:03,000",
        "00: 00: 02.000 -> 00: 00: 03,000",
        "0:0:2,0-->0:0:3,0",
        "00:00:-1,-60 --> 00:00:03,000",
    ],
)
def test_odd_timings_do_not_swallow_cues(said, timing):
    assert said("a.srt", f"{format_srt('One.')}2\n{timing}\nTwo.\n") == [["One.", "Two."]]


def test_a_broken_timing_is_named(read):
    with pytest.raises(InputError, match="line 6: not a timing"):
        read("a.srt", f"{format_srt('One.')}2\n00:00:0x,000 --> 00:00:03,000\nTwo.\n")


def test_webvtt_notes_styles_and_names_are_not_speech(read):
    (dialogue,) = read(
        "a.vtt",
        "WEBVTT\n\nSTYLE\n::cue { color: red }\n\nintro\n00:01.000 --> 00:02.000 align:start\n"
        "<v Ann>Tom &amp; Jo?</v>\n\nNOTE check\nthis\n\nreply\n00:02.000 --> 00:03.000\n<v Bo>1 &lt; 2.\n",
    )
    assert [turn[:2] for turn in dialogue.turns] == [("Tom & Jo?", "Ann"), ("1 < 2.", "Bo")]


def test_scrolling_captions_are_not_read_twice(said):
    first, second = "00:01.000 --> 00:02.000\nso<00:00:01.500><c> then</c>", "00:02.000 --> 00:03.000\nso then\nwe left"
    assert said("a.vtt", f"WEBVTT\n\n{first}\n\n{second}\n") == [["so then we left"]]


@pytest.mark.parametrize(
    "cues",
    [
        ["<v Ann>so when</v>\n<v.loud Bo>at nine</v>", "<v Ann>good"],
        ["<v Ann>so when</v> <v Bo>at", "<v Bo>nine", "<v Ann>good"],
        ["Ann: so when", "Bo: at", "Bo: nine", "Ann: good"],
    ],
)
def test_webvtt_gives_each_speaker_a_turn(read, cues):
    (dialogue,) = read("a.vtt", "WEBVTT\n\n" + format_srt(*cues))
    assert [turn[:2] for turn in dialogue.turns] == [("so when", "Ann"), ("at nine", "Bo"), ("good", "Ann")]


@pytest.mark.parametrize(
    "cues", [["चलो।", "ठीक है।"], ["چلو۔", "ٹھیک ہے۔"], ["「行こう。」", "うん。"], ["ไปกัน", "ได้เลย"]]
)
def test_sentences_end_in_other_scripts_too(said, cues):
    assert said("a.srt", format_srt(*cues)) == [cues]


def test_verse_lines_are_joined_and_marked_words_stay_whole(read):
    (scene,) = read(
        "a.xml", "<TEI><sp><speaker>Ann.</speaker><l>The <hi>n</hi>ight</l><l>is long.<note>sic</note></l></sp></TEI>"
    )
    assert scene.turns[0][:2] == ("The night is long.", "Ann")


def test_dailydialog_acts_that_do_not_fit_are_left_out_with_a_note(read, tmp_path):
    (tmp_path / "dialogues_act_test.txt").write_text("2 1\n2\n")
    notes = []
    found = read("dialogues_test.txt", "Tea ? __eou__ No . __eou__\n" * 2, on_note=notes.append)
    assert [[turn.act for turn in dialogue.turns] for dialogue in found] == [["question", "inform"], [None, None]]
    assert "line 2: 1 acts for 2 utterances" in notes[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{D Well, } [ we, + we ] #sold# (( it )) -- <cough> -/ *[[check]]", "Well, we, we sold it"),
        ("<Laughter>. <<far away>> /", "_"),
    ],
)
def test_switchboard_marks_go(text, expected):
    assert clean_text(text) == expected


def test_switchboard_tags_reach_their_classes():
    tags = {
        "sd^e,sv": "sd",
        "qy^d": "qy^d",
        "nn^e": "ng",
        "^q^t": "^q",
        "qr(^q)": "qy",
        "fx*": "sv",
        "am": "aap_am",
        "+@": None,
    }
    assert {tag: classify_act(tag) for tag in tags} == tags
