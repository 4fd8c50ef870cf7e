# M-DiCoh on Switchboard, as published.
base: s-dicoh-switchboard
acts: true
