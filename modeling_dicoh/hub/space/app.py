"""Starts the demo in a Space, where the package's code and a checkpoint lie beside this file."""

from pathlib import Path

if __name__ == "__main__":
    from modeling_dicoh.integrations.demo import launch
    from modeling_dicoh.scoring.scorer import Scorer

    launch(Scorer.from_pretrained(Path(__file__).with_name("model")))
