"""scikit-learn estimators on the stages' own methods. Parameters mean what the config's keys do."""
