# M-DiCoh on DailyDialog, as published: act prediction too, with learned loss weights.
base: s-dicoh
acts: true
