# The shortened protocol behind the tables of docs/reproducing.md.
precision: bf16
passes: 1
paper:
  dailydialog: {epochs: 4, validation_perturbations: 5}
  switchboard: {epochs: 2, validation_perturbations: 3}
turn:
  dailydialog: {epochs: 5}
  switchboard: {epochs: 3}
