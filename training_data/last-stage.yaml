# Hardly moves the averaged weights. It is there to fit their calibration and their threshold.
base: third-stage-a.yaml
learning_rate: 0.00001
break_precision: 0.94
