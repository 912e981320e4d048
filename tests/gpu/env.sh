# shellcheck shell=bash
# Source this to get aotc on PATH, NVIDIA's libraries found, and the networks in $NETWORKS.
AOTC_GPU_HOME=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
LD_LIBRARY_PATH=$("${PYTHON:-python3}" "$AOTC_GPU_HOME/python/tests/gpu/libraries.py")
export AOTC_GPU_HOME LD_LIBRARY_PATH
export PATH=$AOTC_GPU_HOME/bin:$PATH NETWORKS=${NETWORKS:-$AOTC_GPU_HOME/networks}
