# A start for your own unlabelled table: which model fits its rows, and how much its features share.
experiment: density
splits: 5
table:
  path: samples.csv
  # drop: [id]          # columns that are not features
  # categorical: auto   # take every text column for categories
models: [Gaussian, ICA, cSYM, cICA, dnICA, coupling]
