"""Who made the public corpora, and under which terms. A corpus is recognised by the name of its file or folder."""

import re
from typing import NamedTuple

NOT_STATED = "not stated"


class Credit(NamedTuple):
    title: str
    authors: str
    licence: str


CREDITS = {
    "dailydialog": Credit("DailyDialog", "Li et al. 2017", "CC BY-NC-SA 4.0, as commonly cited"),
    "swda": Credit("Switchboard Dialog Act corpus", "Jurafsky, Shriberg and Biasca 1997", "CC BY-NC-SA 3.0"),
    "self_dialogue": Credit("Self-dialogue corpus", "Fainberg et al. 2018", "BSD-3-Clause"),
    "topical_chat": Credit("Topical-Chat", "Gopalakrishnan et al. 2019", "CDLA-Sharing-1.0"),
    "multiwoz": Credit("MultiWOZ", "Budzianowski et al. 2018", "MIT, as commonly cited"),
    "schema_guided": Credit("Schema-Guided Dialogue", "Rastogi et al. 2020", "CC BY-SA 4.0"),
    "taskmaster4": Credit("Taskmaster-4", "Byrne and Ganesh, Google", "CC BY 4.0"),
    "mt_bench_101": Credit("MT-Bench-101", "Bai et al. 2024", "Apache-2.0"),
    "plays": Credit("American plays from DraCor", "Fischer et al. 2019", "CC0"),
    "dailydialog_plusplus_dev": Credit("DailyDialog++", "Sai et al. 2020", "CC BY-NC-SA 4.0, as commonly cited"),
    "dstc9_dialogues": Credit("DSTC9", "Gunasekara et al. 2020", NOT_STATED),
    "grade_convai2_turns": Credit("GRADE ConvAI2", "Huang et al. 2020", NOT_STATED),
    "grade_dailydialog_turns": Credit("GRADE DailyDialog", "Huang et al. 2020", NOT_STATED),
    "usr_personachat_turns": Credit("USR PersonaChat", "Mehri and Eskenazi 2020", NOT_STATED),
} | {
    f"xdailydialog_{code}": Credit(f"XDailyDialog, {language}", "Liu et al. 2023", "CC BY-NC-SA 4.0, as DailyDialog")
    for code, language in (("en", "English"), ("de", "German"), ("zh", "Chinese"))
}
ALIASES = {"ijcnlp_dailydialog": "dailydialog", "switchboard": "swda"}


def credit_for(corpus: str) -> Credit:
    own = Credit(re.sub(r"[^\w .-]", "_", corpus), "supplied by the author", NOT_STATED)
    return CREDITS.get(ALIASES.get(corpus.lower(), corpus.lower()), own)
