"""One RBM as a classifier: sections 1.2, 4.3.1 and 4.3.5."""

from sklearn.linear_model import LogisticRegression

from bench.thesis.lab import HEADER, accuracies, beside, percent, scores, steps

TEXTBOOK = {"centered": False, "precondition": False, "n_sweeps": 1}


def with_zero_biases(model, data):
    """The model, set to train from the textbook's start in place of the data's log-odds."""
    n_iter = model.n_iter
    model.set_params(n_iter=0).fit(data.X, data.y)
    model.intercept_visible_[:] = model.intercept_hidden_[:] = 0
    return model.set_params(n_iter=n_iter, warm_start=True)


def flipped(lab):
    original = lab.data("pixels", 5000, 1000)
    versions = {"original": original, "flipped": original.map(lambda X: 1 - X)}

    def from_zero_biases(seed):
        return with_zero_biases(lab.rbm(seed=seed, learning_rate=0.1, **TEXTBOOK), original)

    models = {
        "Textbook RBM, biases from zero": (from_zero_biases, (91.6, 86.2), (15.5, 13.8)),
        "Textbook RBM": (lambda seed: lab.rbm(seed=seed, learning_rate=0.1, **TEXTBOOK), (), ()),
        "Centred RBM (defaults)": (lambda seed: lab.rbm(seed=seed), (), ()),
        "Logistic regression": (lambda seed: LogisticRegression(), (99.6, 85.2), (99.7, 84.5)),
    }
    rows = (
        (name, version, *beside(figures, [accuracies(make(s), data) for s in lab.seeds(3)]))
        for name, (make, *thesis) in models.items()
        for (version, data), figures in zip(versions.items(), thesis, strict=True)
    )
    lab.table("Tables 1.1 and 1.2", ("Model", "Images", *HEADER), rows)


def choices(lab):
    data, sizes = lab.data("grey", 10_000), (50, 100, 250, 500, 1000)
    curves = {
        name.upper(): [accuracies(lab.rbm(n, algorithm=name), data) for n in steps(sizes)]
        for name in ("pcd", "cd")
    }
    lab.sweep("figure-4.9", "Figure 4.9: 10,000 images", "hidden units", sizes, curves)

    counts, ways = (1, 2, 5), ("free_energy", "mean_field", "gibbs")
    models = [lab.rbm(units_per_class=n).fit(data.X, data.y) for n in steps(counts)]
    curves = {way: [scores(m.set_params(prediction=way), data) for m in models] for way in ways}
    lab.sweep("figure-4.10", "Figure 4.10: 10,000 images", "units per class", counts, curves)


def sparseness(lab):
    thresholds = 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95
    samples = [lab.data("sparse 1", 5000, 1000, threshold=x) for x in thresholds]
    models = {"RBM": lab.rbm(), "LR": LogisticRegression()}
    curves = {name: [accuracies(m, data) for data in steps(samples)] for name, m in models.items()}
    lab.sweep("figure-4.11", "Figure 4.11: 5,000 codes", "threshold", thresholds, curves)

    data, thesis = lab.data("sparse 1"), {"RBM": (92.35, 92.02), "LR": (93.62, 92.77)}
    rows = ((name, *beside(thesis[name], accuracies(m, data))) for name, m in models.items())
    lab.table("Table 4.1: Sparse dataset 1", ("Model", *HEADER), rows)


def three_states(lab):
    codes = lab.data("sparse 1", one_per_cell=True)
    models = {
        "2 states": ({}, (92.35, 92.02)),
        "3 states": ({"visible": "softmax", "group_sizes": 7}, (86.31, 85.475)),
    }
    rows = (
        (name, *beside(thesis, [accuracies(lab.rbm(100, s, **own), codes) for s in lab.seeds(3)]))
        for name, (own, thesis) in models.items()
    )
    lab.table("Table 4.5: one feature a cell, 100 hidden units", ("Units", *HEADER), rows)
    hybrid = lab.rbm(100, **models["3 states"][0]).set_params(objective="hybrid")
    lab.note(f"With the hybrid objective, 3 states score {percent(accuracies(hybrid, codes)[1])}.")


EXPERIMENTS = flipped, choices, sparseness, three_states
