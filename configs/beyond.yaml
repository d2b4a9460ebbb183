# Beyond the second paper: up to 30 dimensions, with scikit-learn's transforms beside ours.
# The grids can't handle more than 6 dimensions, and show as skipped there.
experiment: classification
seed: 0
splits: 30
datasets:
  moons: {builtin: moons}
  warped-15d: {builtin: warped-15d}
  warped-30d: {builtin: warped-30d}
  wine: {builtin: wine}
  breast-cancer: {builtin: breast-cancer}
transforms: [O, G, accG, flow, coupling, power, quantile]
classifiers: [W, L, nL, SVM, P, own]
