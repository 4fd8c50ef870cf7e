"""Runs the experiments of Lison and Bibauw (2017), and a controlled test of them."""
