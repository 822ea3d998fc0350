# Shared by the CI scripts: a scratch folder, uv, and the papers' data if it lies beside the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
scratch=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$scratch"' EXIT

if [ -z "${FASTDR_SHARED:-}" ] && [ -d ../shared/data ]; then
  FASTDR_SHARED=$(cd ../shared && pwd)
  export FASTDR_SHARED
fi
# Many tests start processes, which should not each compile pandas to bytecode.
unset PYTHONDONTWRITEBYTECODE

python3 -m venv "$scratch/tools"
"$scratch/tools/bin/pip" install --quiet uv
uv() { "$scratch/tools/bin/uv" --quiet "$@"; }

# environment NAME PYTHON ARGUMENTS...: a fresh environment with these packages.
environment() {
  uv venv --python "$2" "$scratch/$1"
  uv pip install --python "$scratch/$1/bin/python" "${@:3}"
}

# The newest Python that all dependencies have wheels for. New scikit-learn needs a recent one.
NEWEST_PYTHON=3.15

# Prints what to pass to `environment`: conda-forge's build, else the newest that pyenv has, else
# the bare version, which uv finds or downloads.
newest_python() {
  if micromamba create --quiet --yes --prefix "$scratch/python" --channel conda-forge \
    "python=$NEWEST_PYTHON" >&2; then
    echo "$scratch/python/bin/python"
  elif version=$(pyenv latest 3); then
    echo "$(pyenv prefix "$version")/bin/python"
  else
    echo "$NEWEST_PYTHON"
  fi
}
