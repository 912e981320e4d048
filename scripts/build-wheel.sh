#!/usr/bin/env bash
# Builds the manylinux wheel into dist/, after `scripts/setup.sh wheel`.

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

export AOTC_DEPS=$deps PATH=$deps/wheel/bin:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

pip wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation -w "$work" "$root"
rm -f "$root"/dist/aotc-*.whl
auditwheel repair --wheel-dir "$root/dist" "$work"/*.whl
