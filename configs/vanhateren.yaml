# The protocol of Sinz & Bethge (2008) on calibrated scenes of van Hateren & van der Schaaf (1998).
experiment: patches
seed: 0
splits: 10
images:
  paths: [data/vanhateren/*.iml]
  crop: 256          # the size of a Bristol scene
  intensity: log
  dither: gaps       # the grey levels lie 11 counts apart or more
  if_missing: >-
    Run `gauss fetch vanhateren`, or put .iml files of that data set in data/vanhateren/. Our
    results use imk00405, imk01151, imk01154, imk01192, imk01769, imk01829, imk02281 and imk03584.
patches: {size: 15, train: 40000, test: 50000}
holdout: patches     # as in the paper; `images` tests on images that no model has seen
models: [HAD, SYM, ICA, cHAD, cSYM, cICA, cOPT, cOPT-random, ISA, nested, dnICA, causal]
causal: {steps: 1000, width: 64}
compare_to: sinz-bethge-2008
