# A start for your own labelled table. It asks whether Gaussianization helps to classify it.
experiment: classification
splits: 10
datasets:
  mine:
    path: samples.csv
    # label: species      # the class column, by name or by position from 0; found if it is clear
    # drop: [id]          # columns that are not features
    # categorical: auto   # take every other text column for categories
    # missing: impute     # fill gaps from the training rows
    # group: patient      # keep each patient's rows on one side of a split
transforms: [O, flow, coupling]       # with up to 6 features, G and accG work too
classifiers: [W, L, nL, SVM, P, own]  # L is LDA, nL is QDA, and own is the transform's own rule
# peers: [logistic, tuned-SVM, boosting]  # strong classifiers, on the data as given
