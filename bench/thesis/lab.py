"""What the experiments share: their sizes, their scoring and their report."""

from contextlib import contextmanager

import numpy as np
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from tqdm import tqdm

import boltzcore as bc
from bench import _workloads
from bench._harness import table


class Lab:
    """A quick lab shrinks every size, and its figures mean nothing."""

    def __init__(self, folder, quick):
        self.folder, self.quick, self.parts = folder, quick, []

    def size(self, n):
        return max(2, n // 25) if self.quick else n

    def seeds(self, n):
        return range(1 if self.quick else n)

    def images(self, n_train=None, n_test=None):
        return _workloads.mnist_images().first(*((200, 50) if self.quick else (n_train, n_test)))

    def data(self, form, n_train=None, n_test=None, **encoding):
        if self.quick or encoding:
            return _workloads.as_form(self.images(n_train, n_test), form, **encoding)
        return _workloads.load(form).first(n_train, n_test)

    def model(self, kind, hidden, seed=0, **settings):
        hidden = [self.size(n) for n in hidden] if np.ndim(hidden) else self.size(hidden)
        return kind(hidden, random_state=seed, **settings | ({"n_iter": 2} if self.quick else {}))

    def rbm(self, hidden=500, seed=0, **settings):
        """The thesis's classifier, which is the generative one."""
        return self.model(bc.RBMClassifier, hidden, seed, objective="generative", **settings)

    def then_regression(self, kind, hidden, **settings):
        return make_pipeline(self.model(kind, hidden, **settings), LogisticRegression())

    def note(self, text):
        self.parts.append(text)

    def table(self, title, header, rows):
        self.parts += [f"## {title}", table(header, steps(rows))]

    @contextmanager
    def figure(self, name, title, n_panels=1, size=(6, 4)):
        figure = Figure((size[0] * n_panels, size[1]), layout="constrained")
        figure.suptitle(title)
        yield figure.subplots(1, n_panels)
        figure.savefig(self.folder / f"{name}.png", dpi=100)
        self.note(f"![{title}]({name}.png)")

    def sweep(self, name, title, x_label, xs, curves):
        """A table and a figure of `curves`: for each label, train and test accuracy at each x."""
        rows = [(label, *(percent(test) for _, test in curves[label])) for label in curves]
        self.table(f"{title} (test)", (x_label, *map(str, xs)), rows)
        with self.figure(name, title) as ax:
            for k, (label, scores) in enumerate(curves.items()):
                train, test = 100 * np.transpose(scores)
                ax.plot(list(map(str, xs)), test, f"C{k}o-", label=f"{label}, test")
                ax.plot(list(map(str, xs)), train, f"C{k}.:", label=f"{label}, train")
            ax.set(xlabel=x_label, ylabel="accuracy (%)")
            ax.legend(fontsize="small")


def steps(items):
    return tqdm(items, leave=False, disable=None)


def scores(model, data):
    return model.score(data.X, data.y), model.score(data.X_test, data.y_test)


def accuracies(model, data):
    """Train and test accuracy after a fit."""
    return scores(model.fit(data.X, data.y), data)


def percent(values):
    """A fraction, or the mean and deviation of several."""
    spread = f" ± {100 * np.std(values, ddof=1):.2f}" if np.size(values) > 1 else ""
    return f"{100 * np.mean(values):.2f}{spread}"


HEADER = "Thesis train", "Thesis test", "Train", "Test"


def beside(thesis, runs):
    """The cells under HEADER, for one (train, test) pair or for those of several seeds."""
    return *(thesis or ("", "")), *map(percent, np.transpose(runs))
