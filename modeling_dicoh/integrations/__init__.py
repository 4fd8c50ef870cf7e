"""Connects DiCoh to other libraries: Ray, evaluate, and the pipelines and Trainer of Transformers."""
