# The protocol of Sinz & Bethge (2008) on six photographs that scikit-image ships.
# They stand in for the paper's Bristol scenes, and need no download.
experiment: patches
seed: 0
splits: 10
images:
  builtin: photos
  intensity: linear  # they are gamma-encoded already
patches: {size: 15, train: 40000, test: 50000}
holdout: patches     # as in the paper; `images` tests on images that no model has seen
models: [HAD, SYM, ICA, cHAD, cSYM, cICA, dnICA, causal]  # cOPT and cOPT-random optimise the filters
causal: {steps: 300, width: 16, depth: 0, rate: 0.02}   # tiny, to keep this run short
compare_to: sinz-bethge-2008
