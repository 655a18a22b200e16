"""Deep nets, and logistic regression on learned features: sections 4.3.2 to 4.4."""

from sklearn.linear_model import LogisticRegression

import boltzcore as bc
from bench.thesis.lab import HEADER, accuracies, beside, steps

ON_CODES = {  # the thesis's train and test accuracy on Sparse dataset 2
    "LR": (100, 97.64),
    "RBM": (97.35, 96.98),
    "DBN": (98.09, 97.94),
    "DBN, 3 layers": (97.62, 97.58),
    "RBM + LR": (100, 97.98),
    "DBN + LR": (98.32, 97.36),
}
ON_PIXELS = {
    "LR": (93.9, 92.5),
    "RBM": (97.69, 97.56),
    "DBN, 3 layers": (97.74, 97.63),
    "RBM + LR": (99.64, 98.48),
    "RBM + LR, given rate": (),
    "DBN + LR": (),
}


def models(lab, n_features=5000):
    """The thesis's architectures, on default training settings."""
    return {
        "LR": LogisticRegression(),
        "RBM": lab.rbm(),
        "DBN": lab.model(bc.DBNClassifier, (500, 2000)),
        "DBN, 3 layers": lab.model(bc.DBNClassifier, (500, 500, 2000)),
        "RBM + LR": lab.then_regression(bc.BernoulliRBM, n_features),
        "DBN + LR": lab.then_regression(bc.DBN, (2000, 1000, 500)),
    }


def compare(lab, title, form, models, thesis):
    data = lab.data(form)
    rows = ((name, *beside(thesis[name], accuracies(models[name], data))) for name in thesis)
    lab.table(title, ("Model", *HEADER), rows)


def sparse_2(lab):
    compare(lab, "Tables 4.1 to 4.4: Sparse dataset 2", "sparse 2", models(lab), ON_CODES)


def default_codes(lab):
    thesis = {name: figures for name, figures in ON_CODES.items() if name != "DBN, 3 layers"}
    compare(lab, "Table 4.6, on the default codes", "default codes", models(lab, 1000), thesis)


def pixels(lab):
    long_steps = {"learning_rate": (0.3, 0.03), "n_iter": 10, "n_sweeps": 1}
    given = lab.then_regression(bc.BernoulliRBM, 5000, **long_steps)
    compare(lab, "Grey pixels", "grey", models(lab) | {"RBM + LR, given rate": given}, ON_PIXELS)


def layer_sizes(lab):
    codes, sizes = lab.data("sparse 2", 5000), (250, 500, 1000, 2000)
    curves = {
        f"{len(lower) + 1} layers": [
            accuracies(lab.model(bc.DBNClassifier, (*lower, n), n_iter=10), codes)
            for n in steps(sizes)
        ]
        for lower in [(500,), (500, 500)]
    }
    lab.sweep("figure-4.13", "Figure 4.13: DBNs on 5,000 codes", "top layer", sizes, curves)

    curves = {
        name: [
            accuracies(lab.then_regression(bc.BernoulliRBM, n, n_iter=10), data)
            for n in steps(sizes)
        ]
        for name, data in {"pixels": lab.data("grey", 5000), "codes": codes}.items()
    }
    lab.sweep("figure-4.16", "Figure 4.16: RBM + LR on 5,000 rows", "hidden units", sizes, curves)


EXPERIMENTS = layer_sizes, pixels, sparse_2, default_codes
