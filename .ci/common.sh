# Sourced by the scripts of this folder, which then run in the root of the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."
unset PYTHONPATH BOLTZCORE_SIMD
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1
export BOLTZCORE_DATA="${BOLTZCORE_DATA:-$PWD/../shared/data}"  # tests skip what needs it if absent

step() { printf '\n=== %s (at %d s)\n' "$1" "$SECONDS"; }

# new_venv PYTHON FOLDER: makes an empty environment and enters it.
new_venv() {
  "$1" -m venv --clear "$2"
  source "$2/bin/activate"
  pip install "pip>=25.1"  # reads dependency groups
}

# Runs the README's first command in an empty folder, with no data sets.
run_elsewhere() (
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
  cd "$folder" && env -u BOLTZCORE_DATA python -m boltzcore
)
