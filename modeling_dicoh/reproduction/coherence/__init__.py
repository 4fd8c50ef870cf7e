"""Runs the experiments of Mesgar, Bücker and Gurevych (2020), and a few that go beyond them."""
