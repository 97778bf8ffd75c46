"""A scikit-learn model as a task. Its data comes with scikit-learn."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

# Outside fit, so that no run is charged for it.
x, y = load_digits(return_X_y=True)
x_train, x_rest, y_train, y_rest = train_test_split(x, y, train_size=400, random_state=0)
x_val, x_test, y_val, y_test = train_test_split(x_rest, y_rest, test_size=0.5, random_state=0)


def fit(params, seed):
    model = SVC(C=params["C"], gamma=params["gamma"]).fit(x_train, y_train)
    yield {"val_accuracy": model.score(x_val, y_val)}
    yield {"test_accuracy": model.score(x_test, y_test)}
