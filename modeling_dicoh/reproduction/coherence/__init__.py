"""The experiments of Mesgar, Bücker and Gurevych (2020), and a few past them."""
