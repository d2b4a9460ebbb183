# A template for your unlabelled table. It compares densities, and estimates the total correlation.
experiment: density
splits: 5
table:
  path: samples.csv
  # drop: [id]          # columns that are not features
  # categorical: auto   # treat all text columns as categories
models: [Gaussian, ICA, cSYM, cICA, dnICA, coupling]
