"""Reads plays in TEI. A dialogue is a scene, and an utterance is a speech without its stage directions."""

from collections.abc import Iterator
from xml.etree import ElementTree

from ..dialogue import Dialogue
from ..errors import InputError
from ..messages import Turn
from ..options import ReadOptions
from ..source import Sample, Source

UNSPOKEN_TAGS = frozenset({"speaker", "stage", "note", "head", "fw", "del"})
LINE_TAGS = frozenset({"p", "l", "lg", "lb", "ab"})


def looks_like_tei(sample: Sample, options: ReadOptions) -> bool:
    """Tell whether a file starts as XML or TEI does."""
    return sample.text.lstrip().startswith(("<?xml", "<TEI"))


def read_tei(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Yield one dialogue for each scene that has speeches."""
    text = source.document(options.encoding).text
    scenes: list[list[Turn]] = [[]]
    try:
        _collect_scenes(ElementTree.fromstring(text.lstrip()), scenes)
    except ElementTree.ParseError as error:
        raise InputError(f"{source.label}: not well-formed XML ({error}). Mend the file.") from error
    except RecursionError as error:
        raise InputError(f"{source.label}: the XML is nested too deeply for a play. Flatten it.") from error
    if not any(scenes):
        raise InputError(f"{source.label}: no speeches. XML is read as a TEI play, with each speech in <sp>.")
    for number, scene in enumerate(filter(None, scenes), start=1):
        yield Dialogue(f"{source.label}:{number}", tuple(scene), f"{source.label}, scene {number}")


def _collect_scenes(element: ElementTree.Element, scenes: list[list[Turn]]) -> None:
    """Add the speeches under an element to the last scene. A new scene starts at both ends of each division."""
    for child in element:
        tag = _get_tag(child)
        if tag == "sp":
            speech = " ".join(_collect_speech(child).split())
            scenes[-1].append(Turn(speech, _find_speaker(child)))
        elif tag.startswith("div"):
            scenes.append([])
            _collect_scenes(child, scenes)
            scenes.append([])
        else:
            _collect_scenes(child, scenes)


def _get_tag(element: ElementTree.Element) -> str:
    """Return an element's tag without its namespace."""
    return element.tag.rpartition("}")[2]


def _collect_speech(element: ElementTree.Element) -> str:
    """Return the spoken text under an element. Lines are set apart, but markup inside a word does not split it."""
    parts = [element.text or ""]
    for child in element:
        tag = _get_tag(child)
        if tag in UNSPOKEN_TAGS:
            parts.append(" ")
        elif tag in LINE_TAGS:
            parts.append(f" {_collect_speech(child)} ")
        else:
            parts.append(_collect_speech(child))
        parts.append(child.tail or "")
    return "".join(parts)


def _find_speaker(speech: ElementTree.Element) -> str | None:
    name = speech.get("who", "").replace("#", "")
    label = speech.find("{*}speaker")
    if not name and label is not None:
        name = "".join(label.itertext())
    return " ".join(name.split()).rstrip(" .:") or None
