# A start for your own labelled table. It asks whether Gaussianization helps to classify it.
experiment: classification
splits: 10
datasets:
  mine:
    path: samples.csv
    # label: species   # the class column, by name or by position from 0; found if it is clear
    # drop: [id]       # columns that are not features
transforms: [O, flow]  # with up to 6 features, G and accG work too
