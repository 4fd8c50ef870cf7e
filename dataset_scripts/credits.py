"""Who made the public corpora, and under which terms. A corpus is recognised by the name of its file or folder."""

import re
from typing import NamedTuple


class Credit(NamedTuple):
    title: str
    authors: str
    licence: str
    non_commercial: bool = False


CREDITS = {
    "dailydialog": Credit("DailyDialog", "Li et al. 2017", "CC BY-NC-SA 4.0, as commonly cited", True),
    "swda": Credit("Switchboard Dialog Act corpus", "Jurafsky, Shriberg and Biasca 1997", "CC BY-NC-SA 3.0", True),
    "self_dialogue": Credit("Self-dialogue corpus", "Fainberg et al. 2018", "BSD-3-Clause"),
    "topical_chat": Credit("Topical-Chat", "Gopalakrishnan et al. 2019", "CDLA-Sharing-1.0"),
    "multiwoz": Credit("MultiWOZ", "Budzianowski et al. 2018", "MIT, as commonly cited"),
    "schema_guided": Credit("Schema-Guided Dialogue", "Rastogi et al. 2020", "CC BY-SA 4.0"),
    "taskmaster4": Credit("Taskmaster-4", "Byrne and Ganesh, Google", "CC BY 4.0"),
    "mt_bench_101": Credit("MT-Bench-101", "Bai et al. 2024", "Apache-2.0"),
    "plays": Credit("American plays from DraCor", "Fischer et al. 2019", "CC0"),
}
ALIASES = {"ijcnlp_dailydialog": "dailydialog", "switchboard": "swda"}


def credit_for(corpus: str) -> Credit:
    own = Credit(re.sub(r"[^\w .-]", "_", corpus), "supplied by the author", "not stated")
    return CREDITS.get(ALIASES.get(corpus.lower(), corpus.lower()), own)
