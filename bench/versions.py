"""This version beside another, on the training workloads, the default pipeline and sampling.

    pip install --no-deps --target FOLDER git+file://$PWD@COMMIT
    python -m bench.versions FOLDER

Each side's process must choose its version before anything imports boltzcore.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np

from bench._harness import Task, compare, table

NAMES = ["codes", "codes-10", "text", "pixels", "grey", "pipeline"]
NAMES += [f"{call} {data}" for call in ("sample", "ais") for data in ("pixels", "codes")]
NAMES += ["sample protein"]


def trained_parameters(name):
    """Both versions sample the same model, which this one trains."""
    from bench import training
    from bench._workloads import load, load_family

    if name == "protein":
        from boltzcore import SoftmaxRBM

        model = SoftmaxRBM(group_sizes=21, n_iter=3, n_sweeps=1, random_state=0)
        one_hot = np.eye(21, dtype=np.float32)[load_family()].reshape(-1, 53 * 21)
        return training.parameters(model.fit(one_hot))
    return training.fit_boltzcore(load(training.WORKLOADS[name].data).X[:20_000], 500, 100)


def sampling_task(boltzcore, name, parameters):
    call, data = name.split()
    n_sweeps = 50 if data == "codes" else 300
    if data == "protein":
        model = boltzcore.SoftmaxRBM.from_parameters(*parameters, group_sizes=21, random_state=0)
    else:
        model = boltzcore.BernoulliRBM.from_parameters(*parameters, random_state=0)
    if call == "ais":
        run = partial(model.log_partition, "ais", n_runs=100, n_temperatures=10 * n_sweeps)
        return Task(run, lambda _: "")  # so few temperatures give no log Z to speak of
    run = partial(model.sample, 1000, n_sweeps=n_sweeps)
    return Task(run, lambda samples: f"{samples.sum() / 1000:.1f} units on")


def task(folder, name, n_rows, parameters):
    if folder:
        sys.path.insert(0, str(folder))
        # An editable install would come before the path.
        sys.meta_path[:] = [x for x in sys.meta_path if "editable" not in type(x).__module__]
    import boltzcore
    from bench import scaling, training
    from bench._workloads import load

    if folder and not Path(boltzcore.__file__).is_relative_to(folder):
        raise ImportError(f"boltzcore came from {boltzcore.__file__}, and not from {folder}")
    if parameters:
        return sampling_task(boltzcore, name, parameters)
    if name == "pipeline":
        return scaling.pipeline_task()._replace(quality="accuracy {:.2%}".format)
    workload = training.WORKLOADS[name]
    data = load(workload.data)

    def score(parameters):
        model = boltzcore.BernoulliRBM.from_parameters(*parameters)
        return f"pseudo-likelihood {model.score(data.X_test[: training.N_HELD_OUT]):.1f}"

    return training.task("boltzcore", data.X[:n_rows], workload)._replace(quality=score)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="which holds the other version's package")
    parser.add_argument("names", nargs="*", default=NAMES, help=", ".join(NAMES))
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    folders, rows = {"other": arguments.folder.resolve(), "this": None}, []
    for name in arguments.names:
        parameters = trained_parameters(name.split()[1]) if " " in name else None
        sides = {
            side: partial(task, x, name, arguments.rows, parameters) for side, x in folders.items()
        }
        other, this = compare(sides, repeats=arguments.repeats).values()
        seconds = f"{other.seconds:.2f}", f"{this.seconds:.2f}"
        rows.append(
            (name, *seconds, f"{this.seconds / other.seconds:.2f}", other.quality, this.quality)
        )
    print(table(("Seconds", "Other", "This", "Ratio", "Other's result", "This one's"), rows))


if __name__ == "__main__":
    main()
