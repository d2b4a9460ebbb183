# A small patches run of a few seconds: a first look, and a template for your own config.
experiment: patches
seed: 0
splits: 2
images:
  builtin: photos    # for your own images, replace with  paths: [my-images/*.png]
patches: {size: 7, train: 6000, test: 6000}
models: [HAD, SYM, ICA, cHAD, cSYM, cICA]
