# The default recipe, on every corpus but the retrieved replies.
base: credits.yaml
credits:
  oasst1: {title: Open Assistant chats, authors: Köpf et al. 2023, licence: Apache-2.0}
  oasst1_pairs: {title: Open Assistant answers, authors: Köpf et al. 2023, licence: Apache-2.0}
  mtrag: {title: MTRAG, authors: "Katsis et al. 2025, IBM", licence: Apache-2.0}
