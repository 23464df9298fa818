# Sourced by each stage: goes to the checkout, and gives it uv and a folder that is removed after.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/.venv/bin:$PATH
# uv's own 30 seconds are too few for a slow mirror.
export UV_HTTP_TIMEOUT=${UV_HTTP_TIMEOUT:-180}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# A program that crashes under Wine says nothing itself.
trap 'echo "$0 failed at line $LINENO, with status $?." >&2' ERR
echo "== $(basename "$0")"
