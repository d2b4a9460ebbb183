from sklearn.neighbors import KNeighborsClassifier

from gauss_cli.methods.classifiers.prediction import Prediction


def vote(data, options):
    rule = KNeighborsClassifier(options.neighbours).fit(data.train, data.labels)
    return Prediction(rule.predict(data.test), summary={"voters": options.neighbours})
