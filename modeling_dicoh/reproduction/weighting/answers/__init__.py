"""Tests whether cleaning or weighting a pile of answers makes a language model write fewer broken ones."""
