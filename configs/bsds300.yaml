# The literature's benchmark for densities of patches: 8×8 from BSDS300, in nats.
# To choose settings, add  --set holdout=validation  which leaves the test images unseen.
experiment: patches
seed: 0
splits: 1
images:
  paths: [data/bsds300/train/*.jpg]
  test_paths: [data/bsds300/test/*.jpg]
  validate_every: 10
  grey: luma
  dither: patches
  scale: 256
  standardize: false
  if_missing: Run `gauss fetch bsds300`, which downloads the 300 photographs into data/bsds300/.
patches: {size: 8, train: 1000000, test: 250000, flat: keep}
holdout: images
models: [Gaussian, ICA, cICA, dnICA, GMM, causal]
causal: {steps: 20000}
sweep: {p: []}
compare_to: bsds300
