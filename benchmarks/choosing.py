"""Compare checkpoints by the figure that chooses between them: the mean AUC on four validation splits of real replies.

python benchmarks/choosing.py --data DIR accurate large
"""

from statistics import fmean

from dataset_scripts.inputs import read_dialogues
from dataset_scripts.ratings import attach_ratings
from modeling_dicoh import Scorer
from modeling_dicoh.evaluation.turn_ratings import collect_rated_replies, compute_auc
from modeling_dicoh.storage.shipped import PRECISIONS
from modeling_dicoh.training.coherence.vector_cache import cache_vectors

from workload import make_parser

SETS = {
    "DBDC3": "labelled/dbdc3",
    "ConTurE": "ratings/conture",
    "CRSArena": "ratings/crsarena",
    "MT-Bench": "ratings/mt_bench",
}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--precision", choices=PRECISIONS, default="fp32")
    arguments = parser.parse_args()

    chats = {}
    for title, name in SETS.items():
        dialogues = read_dialogues(arguments.data / f"{name}.jsonl.gz")
        chats[title] = [attach_ratings(dialogue) for dialogue in dialogues if dialogue.split == "validation"]
    for model in arguments.models:
        scorer, aucs = Scorer.from_pretrained(model, precision=arguments.precision), {}
        with cache_vectors(scorer.model):
            for title, dialogues in chats.items():
                replies = collect_rated_replies(scorer, dialogues)
                aucs[title] = compute_auc(replies.scores, replies.ratings)
        aucs["mean"] = fmean(aucs.values())
        print(f"{model}: " + ", ".join(f"{title} {auc:.3f}" for title, auc in aucs.items()), flush=True)


if __name__ == "__main__":
    main()
