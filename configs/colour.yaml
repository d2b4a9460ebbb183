# The first paper's models on patches that keep their colours. It needs no download.
experiment: patches
seed: 0
splits: 2
images:
  builtin: colour-photos    # for your own images, replace with  paths: [my-images/*.png]
  bands: keep
patches: {size: 8, train: 40000, test: 20000}
models: [HAD, SYM, ICA, cHAD, cSYM, cICA]
sweep: {p: []}
