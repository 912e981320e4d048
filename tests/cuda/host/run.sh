#!/usr/bin/env bash
# Builds aotc's runtime, then checks and times every plan of this bundle on the first GPU.
# Needs a C compiler, the CUDA 13 toolkit and cuDNN 9. CUDA_PATH names the toolkit, and CFLAGS may
# add the folder of cuDNN's headers. After SECONDS_ALLOWED, what is left fails with status 124.
set -euo pipefail
cd "$(dirname "$0")"

toolkit=${CUDA_PATH:-/usr/local/cuda}
read -ra flags <<<"${CFLAGS:-}"
mapfile -t sources < <(find source -name '*.c')
"${CC:-cc}" -std=c11 -O2 -ffp-contract=off -D_GNU_SOURCE -DAOTC_VERSION='"bundle"' \
    -DAOTC_WITH_CUDA -DAOTC_CUDA_LIBRARY_DIR="\"$toolkit/lib64\"" -Isource -Isource/include \
    -isystem "$toolkit/include" "${flags[@]}" "${sources[@]}" -o check_plan -lm -lpthread -ldl

device=$(./check_plan)
echo "Device: $device"
echo "Median milliseconds of a run, from the call to its return, with buffers on the device."
printf '%-14s%13s%13s%13s%13s\n' "" "one stream" "many" "one, graph" "many, graph"
passed=0 failed=0
for plan in checked/*.plan timed/*.plan; do
    printf '%-14s' "$(basename "$plan" .plan)"
    words=()
    [[ $plan == checked/* ]] || words=(time)
    left=$((${SECONDS_ALLOWED:-540} - SECONDS))
    if timeout $((left > 1 ? left : 1)) ./check_plan "$plan" "${plan%.plan}.data" "${words[@]}"; then
        echo "  ok"
        passed=$((passed + 1))
    else
        echo "  FAILED with status $?"
        failed=$((failed + 1))
    fi
done
echo "$passed passed, $failed failed in $SECONDS s on $device"
((failed == 0))
