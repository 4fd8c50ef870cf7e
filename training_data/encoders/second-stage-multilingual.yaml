# Makes up less new text, since this encoder is twice as slow.
base: second-stage.yaml
wrong_replies: {aside: 0.03, near_repeat: 0.01, garbled: 0.004}
failures: {loop: 0.015, cut: 0.025, leak: 0.008, echo: 0.02}
punctuation_dropout: 0.01
