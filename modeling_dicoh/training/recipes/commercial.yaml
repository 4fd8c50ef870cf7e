# Another name for the default recipe.
base: default
