# Condurache & Mertins (2013): three data sets, before and after elastic Gaussianization.
experiment: classification
seed: 0
splits: 30
holdout: random      # stratified halves; `second-half` trains on each class's first half
datasets:
  linear: {builtin: linear}
  nonlinear: {builtin: nonlinear}
  iris: {builtin: iris}
  # mine: {path: samples.csv, label: species, drop: [id]}
transforms: [O, G, accG]         # the data as given, the static grid and the adaptive grid
classifiers: [W, L, nL, SVM, P]  # L is LDA, and nL is QDA
elastic:
  grid: paper        # depends on units; for your own data use the default, `scale-free`
  coarse_to_fine: true
compare_to: condurache-mertins-2013
