# coupling against a tuned SVM and gradient boosting, on sixteen real tables.
# `gauss fetch uci` downloads thirteen of them; scikit-learn ships the others.
experiment: classification
seed: 0
splits: 5
datasets:
  iris: {builtin: iris}
  wine: {builtin: wine}
  new-thyroid: &uci
    path: data/uci/new-thyroid.csv
    label: -1
    max_train: 5000
    if_missing: Run `gauss fetch uci`, which downloads the tables into data/uci/.
  sonar: {<<: *uci, path: data/uci/sonar.arff}
  ionosphere: {<<: *uci, path: data/uci/ionosphere.arff}
  breast-cancer: {builtin: breast-cancer}
  diabetes: {<<: *uci, path: data/uci/diabetes.arff}
  vehicle: {<<: *uci, path: data/uci/vehicle.arff}
  # Speakers are mixed, as is usual for this table. To test on new ones, move 1 to `group`.
  vowel: {<<: *uci, path: data/uci/vowel.arff, drop: [0, 1, 2]}
  winequality-red: {<<: *uci, path: data/uci/winequality-red.csv}
  segment: {<<: *uci, path: data/uci/segment.arff}
  spambase: {<<: *uci, path: data/uci/spambase.arff}
  phoneme: {<<: *uci, path: data/uci/phoneme.csv}
  page-blocks: {<<: *uci, path: data/uci/page.blocks.arff}
  pendigits: {<<: *uci, path: data/uci/pendigits.arff}
  letter: {<<: *uci, path: data/uci/letter.arff}
transforms: [O, coupling]
classifiers: [L, nL, own]      # L is LDA, nL is QDA, and own is the transform's Bayes rule
peers: [tuned-SVM, boosting, logistic]   # on the data as given
