"""Plays in TEI. A dialogue is a scene, and an utterance is a speech without its stage directions."""

from collections.abc import Iterator
from xml.etree import ElementTree

from ..dialogue import Dialogue
from ..errors import InputError
from ..messages import Turn
from ..options import ReadOptions
from ..source import Source

NOT_SPOKEN = frozenset({"speaker", "stage", "note", "head", "fw", "del"})
LINES = frozenset({"p", "l", "lg", "lb", "ab"})


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _spoken(element: ElementTree.Element) -> str:
    parts = [element.text or ""]
    for child in element:
        if _tag(child) in NOT_SPOKEN:
            parts.append(" ")
        else:
            parts.append(f" {_spoken(child)} " if _tag(child) in LINES else _spoken(child))
        parts.append(child.tail or "")
    return "".join(parts)


def _speech(element: ElementTree.Element) -> Turn:
    label = element.find("{*}speaker")
    name = element.get("who", "").replace("#", "") or ("" if label is None else "".join(label.itertext()))
    return Turn(" ".join(_spoken(element).split()), " ".join(name.split()).rstrip(" .:") or None)


def _scenes(element: ElementTree.Element, scenes: list[list[Turn]]) -> None:
    for child in element:
        if _tag(child) == "sp":
            scenes[-1].append(_speech(child))
        elif _tag(child).startswith("div"):
            scenes.append([])
            _scenes(child, scenes)
            scenes.append([])
        else:
            _scenes(child, scenes)


def read_tei(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    scenes: list[list[Turn]] = [[]]
    try:
        _scenes(ElementTree.fromstring(source.document(options.encoding).text.lstrip()), scenes)
    except ElementTree.ParseError as error:
        raise InputError(f"{source.label}: not well-formed XML ({error}). Mend the file.") from error
    except RecursionError as error:
        raise InputError(f"{source.label}: the XML is nested too deeply for a play. Flatten it.") from error
    if not any(scenes):
        raise InputError(f"{source.label}: no speeches. XML is read as a TEI play, with each speech in <sp>.")
    for number, scene in enumerate(filter(None, scenes), start=1):
        yield Dialogue(f"{source.label}:{number}", tuple(scene), f"{source.label}, scene {number}")
