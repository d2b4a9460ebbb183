from sklearn.neighbors import KNeighborsClassifier

from gauss_cli.methods.classifiers.prediction import Prediction


def vote(split_data, options):
    rule = KNeighborsClassifier(options.neighbours).fit(split_data.train, split_data.labels)
    return Prediction(rule.predict(split_data.test), summary={"voters": options.neighbours})
