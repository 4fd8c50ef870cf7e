# Hardly moves the weights. It is there to fit their calibration and their threshold.
base: third-stage.yaml
learning_rate: 0.00001
break_precision: 0.94
