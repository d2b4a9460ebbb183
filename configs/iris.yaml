# The second paper's split of iris, for a sweep over the constants that it leaves unstated.
# `make iris` runs that sweep here and on random splits, and says what it found.
experiment: classification
seed: 0
splits: 1
holdout: second-half
datasets:
  iris: {builtin: iris}
transforms: [O, G, accG]
classifiers: [nL]
elastic:
  grid: paper
  coarse_to_fine: true
