#!/usr/bin/env bash
# Checks and times aotc on this machine's first GPU. --help lists the choices.
set -euo pipefail
home=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=/dev/null
source "$home/env.sh"
export PYTHONPATH=$home/python${PYTHONPATH:+:$PYTHONPATH} PYTHONUNBUFFERED=1 OPENBLAS_NUM_THREADS=1
export PYTHONSAFEPATH=1
exec "${PYTHON:-python3}" "$home/python/tests/gpu/main.py" "$@"
