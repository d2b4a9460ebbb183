# A template for your labelled table. It tests whether Gaussianization helps to classify it.
experiment: classification
splits: 10
datasets:
  mine:
    path: samples.csv
    # label: species      # the class column, by name or by position from 0; guessed if omitted
    # drop: [id]          # columns that are not features
    # categorical: auto   # treat all other text columns as categories
    # missing: impute     # impute missing values from the training rows
    # group: patient      # keep each patient's rows on one side of a split
transforms: [O, flow, coupling]       # with up to 6 features, G and accG work too
classifiers: [W, L, nL, SVM, P, own]  # L is LDA, nL is QDA, and own is the transform's Bayes rule
# peers: [logistic, tuned-SVM, boosting]  # strong classifiers, on the data as given
