#!/usr/bin/env bash
# Installs what is missing on Debian or Ubuntu, with sudo where that is needed.
#
#   scripts/setup.sh PART...
#
#   build   compilers, CMake, LLVM, oneDNN, cmocka, and the libraries that read files (the default)
#   python  those, and what builds the Python package
#   wheel   those, and what makes a manylinux wheel of it, in .deps/wheel
#   java    those for a build, and a JDK
#   test    all of those; pytest, NumPy, ruff and mypy, in .deps/venv;
#           qemu-user and a compiler for AArch64
#   lint    those, clang-format, clang-tidy and ShellCheck
#   deb     those for the tests, and what builds a .deb and tries it in a new system
#   fuzz    those for a build; NumPy; clang with libFuzzer and the sanitizers
#   mxnet   MXNet 1.9.1, the oracle for fixtures, in .deps/mxnet
#   gluonts that, with GluonTS 0.14, which exports the forecasters, in .deps/gluonts
#   gpt2    PyTorch, Transformers and ONNX Runtime, in .deps/gpt2
#   bench   ONNX Runtime and OpenVINO, in .deps/bench
#   ncnn    ncnn and its converter, in .deps/ncnn
#
# AOTC_DEPS names another folder than .deps.

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

llvm_versions=(19 20 21 22)

setup_llvm() {
    local version
    for version in "${llvm_versions[@]}"; do
        if have "llvm-config-$version"; then
            [[ -e $("llvm-config-$version" --includedir)/llvm-c/Core.h ]] && return
        fi
    done
    for version in "${llvm_versions[@]}"; do
        if apt_offers "llvm-$version-dev"; then
            apt_install "llvm-$version-dev"
            return
        fi
    done
    die "no LLVM 19 or later is on offer here; Debian 12 and Ubuntu 24.04 have it"
}

setup_build() {
    apt_install build-essential cmake ninja-build libjansson-dev libarchive-dev libcmocka-dev \
        nettle-dev zlib1g-dev libstb-dev libprotobuf-c-dev protobuf-c-compiler libmicrohttpd-dev \
        libjpeg-dev libpng-dev libexif-dev
    have pkg-config || apt_install pkg-config
    setup_llvm
    "$root/scripts/setup-onednn.sh"
}

setup_python() {
    setup_build
    need_python
    local headers='import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")'
    python3 -c "$headers" 2>/dev/null || apt_install python3-dev
    # A wheel holds libarchive, which needs these.
    apt_install libbz2-dev liblz4-dev liblzma-dev libzstd-dev
}

setup_wheel() {
    setup_python
    make_venv wheel python3
}

setup_java() {
    setup_build
    have javac || apt_install default-jdk-headless
}

setup_test() {
    setup_python
    setup_java
    make_venv venv python3
    apt_install scala
    have chromium || ! apt_offers chromium || apt_install chromium
    apt_install clang musl-tools curl wrk
    [[ $(uname -m) != x86_64 ]] || apt_install qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
}

setup_deb() {
    setup_test
    apt_install git dpkg-dev file debootstrap iproute2
}

# Each release of clang-format lays code out a little differently, so the version is fixed.
setup_lint() {
    setup_test
    apt_install git clang-format-14 clang-tidy-14 shellcheck
}

setup_fuzz() {
    setup_build
    make_venv venv python3
    apt_install clang libclang-rt-dev llvm
}

# MXNet needs NumPy before 1.24, which ends with Python 3.11.
make_mxnet_venv() {
    apt_install libgomp1 libquadmath0
    venv_is_current "$1" && return
    need_python
    local python check='import ensurepip, sys; sys.exit(not (3, 10) <= sys.version_info < (3, 12))'
    for python in python3 python3.11 python3.10 "$deps/python3.11/bin/python"; do
        if "$python" -c "$check" 2>/dev/null; then
            make_venv "$1" "$python"
            return
        fi
    done
    find_conda >/dev/null || die "MXNet needs Python 3.10 or 3.11; install one, or micromamba"
    conda_create "$deps/python3.11" python=3.11
    make_venv "$1" "$deps/python3.11/bin/python"
}

setup_mxnet() {
    make_mxnet_venv mxnet
}

setup_gluonts() {
    make_mxnet_venv gluonts
}

setup_gpt2() {
    make_venv gpt2 python3
}

setup_bench() {
    make_venv bench python3
}

# The converter's package asks for PyTorch, which converting from ONNX does not use.
setup_ncnn() {
    make_venv ncnn python3 --no-deps
}

for part in "${@:-build}"; do
    case $part in
    build | python | wheel | java | test | lint | deb | fuzz | mxnet | gluonts | gpt2 | bench | ncnn)
        "setup_$part"
        ;;
    *) die "usage: $0 [build|python|wheel|java|test|lint|deb|fuzz|mxnet|gluonts|gpt2|bench|ncnn]..." ;;
    esac
done
