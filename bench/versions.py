"""This version beside another, on the training workloads and the default pipeline.

    pip install --no-deps --target FOLDER git+file://$PWD@COMMIT
    python -m bench.versions FOLDER

Each side's process must choose its version before anything imports boltzcore.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

from bench._harness import compare, table

NAMES = ["codes", "codes-10", "text", "pixels", "grey", "pipeline"]


def task(folder, name, n_rows):
    if folder:
        sys.path.insert(0, str(folder))
    import boltzcore
    from bench import scaling, training
    from bench._workloads import load

    if folder and not Path(boltzcore.__file__).is_relative_to(folder):
        raise ImportError(f"boltzcore came from {boltzcore.__file__}, and not from {folder}")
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
        sides = {side: partial(task, x, name, arguments.rows) for side, x in folders.items()}
        other, this = compare(sides, repeats=arguments.repeats).values()
        seconds = f"{other.seconds:.2f}", f"{this.seconds:.2f}"
        rows.append(
            (name, *seconds, f"{this.seconds / other.seconds:.2f}", other.quality, this.quality)
        )
    print(table(("Seconds", "Other", "This", "Ratio", "Other's result", "This one's"), rows))


if __name__ == "__main__":
    main()
