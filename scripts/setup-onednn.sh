#!/usr/bin/env bash
# Provides oneDNN 3, built for OpenMP, by the first of these routes that works, or by the one named:
#
#   system  one that is installed, under CMAKE_PREFIX_PATH too, or else the distribution's package
#   conda   conda-forge's, if micromamba, mamba or conda is installed
#   pypi    Intel's own package
#
# The last two go into .deps/onednn, where CMake looks before it tries the system's.

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

conda_package='onednn=3.13.4=omp_*'
# oneDNN 3.2. Intel's later package, onednn, needs SYCL and starts TBB threads of its own.
pypi_package='onednn-cpu-gomp==2023.2.0'

home=$deps/onednn

# The sonames are those that cmake/dependencies.cmake looks for.
system_has_onednn() {
    local prefix prefixes library
    IFS=: read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}"
    for prefix in "${prefixes[@]}" /usr/local /usr; do
        for library in "$prefix"/lib{,/"$(uname -m)"-linux-gnu}/libdnnl.so.3{,.6}; do
            [[ -e $library ]] && return
        done
    done
    return 1
}

# The library's own package changes its name from release to release; libdnnl-dev does not.
from_system() {
    if ! system_has_onednn && apt_offers libdnnl-dev 3; then
        apt_install libdnnl-dev
    fi
    system_has_onednn || die "this system has no oneDNN 3"
    rm -rf "$home"
}

# Moves $work/lib and $notices into place, once its library is seen to have all that it needs.
adopt() {
    local problems
    problems=$(ldd -r "$work/lib/libdnnl.so.3" 2>&1 | grep -E 'not found|undefined' || true)
    [[ -z $problems ]] || die "that oneDNN does not load here: $problems"
    rm -rf "$home"
    mkdir -p "$home/share/doc"
    mv "$work/lib" "$home/"
    mv "$notices" "$home/share/doc/dnnl"
    say "oneDNN is in $home"
}

# This build needs a newer libstdc++ than the system may have, and a process holds only one library
# of each soname. So it gets private copies under other names, which it finds beside itself.
from_conda() {
    find_conda >/dev/null || die "neither micromamba, mamba nor conda is installed"
    apt_install patchelf
    need_python
    say "fetching $conda_package from conda-forge"
    conda_create "$work/env" "$conda_package"
    local needed private
    cp "$work/env/lib/libdnnl.so.3" "$work/lib/"
    for needed in libstdc++.so.6 libgomp.so.1; do
        private=${needed/.so/-aotc.so}
        strip --strip-unneeded -o "$work/lib/$private" "$work/env/lib/$needed"
        patchelf --set-soname "$private" "$work/lib/$private"
        patchelf --replace-needed "$needed" "$private" "$work/lib/libdnnl.so.3"
    done
    python3 "$root/scripts/demote_unique_symbols.py" "$work/lib/libstdc++-aotc.so.6"
    patchelf --set-rpath "\$ORIGIN" "$work/lib/libdnnl.so.3"
    cp "$work"/env/share/doc/dnnl/{LICENSE,THIRD-PARTY-PROGRAMS} "$notices/"
    cp -r "$work/env/share/licenses/"{gcc-libs,libstdc++} "$notices/"
    cp /usr/share/common-licenses/GPL-3 "$notices/gcc-libs/"
    adopt
}

from_pypi() {
    apt_install libgomp1
    need_python
    say "fetching $pypi_package from PyPI"
    python3 -m venv "$work/env"
    "$work/env/bin/pip" install --quiet --disable-pip-version-check --no-deps "$pypi_package"
    cp "$work/env/lib/libdnnl.so.3" "$work/lib/"
    find "$work"/env/lib/python*/site-packages/onednn* -iname '*licen[sc]e*' -type f \
        -exec cp {} "$notices/" \;
    adopt
}

case ${1:-} in
system | conda | pypi)
    work=$(mktemp -d "$deps/fetch.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    notices=$work/notices
    mkdir "$work/lib" "$notices"
    "from_$1"
    ;;
"")
    # Each route runs as a script of its own, because `set -e` has no effect inside an `||` list.
    [[ -e $home/lib/libdnnl.so.3 && -d $home/share/doc/dnnl ]] ||
        "$0" system || "$0" conda || "$0" pypi
    ;;
*) die "usage: $0 [system|conda|pypi]" ;;
esac
