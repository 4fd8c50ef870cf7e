# The credits of public corpora. Each is known by a fingerprint of its text, so a file's name earns no licence.
# `dataset_scripts.corpora.fingerprint_corpus` computes one.
credits:
  sha256:2f86197b31c69ad3:
    title: DailyDialog
    authors: Li et al. 2017
    licence: CC BY-NC-SA 4.0, as commonly cited
  sha256:03f6206dc16ee72d:
    title: Switchboard Dialog Act corpus
    authors: Jurafsky, Shriberg and Biasca 1997
    licence: CC BY-NC-SA 3.0
  sha256:a5ef1c27a3cbbc97:
    title: American plays from DraCor
    authors: Fischer et al. 2019
    licence: CC0
  sha256:ab63176d7f25425c:
    title: Self-dialogue corpus
    authors: Fainberg et al. 2018
    licence: BSD-3-Clause
  sha256:69014659c1cb125b:
    title: Topical-Chat
    authors: Gopalakrishnan et al. 2019
    licence: CDLA-Sharing-1.0
  sha256:e903499324a8f70f:
    title: MultiWOZ
    authors: Budzianowski et al. 2018
    licence: MIT, as commonly cited
  sha256:8287af3a2c8ec701:
    title: Schema-Guided Dialogue
    authors: Rastogi et al. 2020
    licence: CC BY-SA 4.0
  sha256:9b56766fe9c28628:
    title: Taskmaster-4
    authors: Byrne and Ganesh, Google
    licence: CC BY 4.0
  sha256:3e871a47e8933ce7:
    title: MT-Bench-101
    authors: Bai et al. 2024
    licence: Apache-2.0
