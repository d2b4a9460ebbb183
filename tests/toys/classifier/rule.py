from sklearn.neighbors import KNeighborsClassifier

from gauss_cli.methods.classifiers.trial import Prediction


def vote(trial, options):
    rule = KNeighborsClassifier(options.neighbours).fit(trial.train, trial.labels)
    return Prediction(rule.predict(trial.test), summary={"voters": options.neighbours})
