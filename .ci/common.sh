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
