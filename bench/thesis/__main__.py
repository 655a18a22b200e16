"""Reproduce the thesis. Each experiment writes NAME.md and its figures, unless NAME.md is there."""

import argparse
import time
import warnings
from pathlib import Path

from sklearn.exceptions import ConvergenceWarning
from tqdm import tqdm

from bench.thesis import classifiers, deep, memories, normal, record
from bench.thesis.lab import Lab

EXPERIMENTS = {
    function.__name__.replace("_", "-"): function
    for module in (memories, classifiers, normal, deep, record)
    for function in module.EXPERIMENTS
}


def main():
    parser = argparse.ArgumentParser("python -m bench.thesis", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(EXPERIMENTS)}")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to check that all runs")
    parser.add_argument("--out", type=Path, help="default: build/thesis, or build/thesis-quick")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - EXPERIMENTS.keys():
        parser.error(f"no experiment is named {', '.join(sorted(unknown))}")
    folder = arguments.out or Path("build", "thesis-quick" if arguments.quick else "thesis")
    folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", ConvergenceWarning)  # logistic regression stays on its defaults

    for name in (progress := tqdm(arguments.names or EXPERIMENTS, unit="experiment")):
        progress.set_description(name)
        report = folder / f"{name}.md"
        if not report.exists():
            lab, start = Lab(folder, arguments.quick), time.perf_counter()
            EXPERIMENTS[name](lab)
            lab.note(f"Took {time.perf_counter() - start:.0f} s.")
            report.write_text("\n\n".join([f"# {name}", *lab.parts]) + "\n", encoding="utf-8")
        progress.write(report.read_text(encoding="utf-8"))


if __name__ == "__main__":
    main()
