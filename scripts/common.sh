# shellcheck shell=bash
# What the set-up scripts share. All that is not a system package goes into $AOTC_DEPS.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
deps=$(realpath -m "${AOTC_DEPS:-$root/.deps}")
mkdir -p "$deps"

say() {
    echo "setup: $*" >&2
}

die() {
    say "$@"
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

apt_get() {
    local sudo=()
    have apt-get || die "this script needs Debian or Ubuntu; README.md lists what to install"
    if [[ $EUID != 0 ]]; then
        have sudo || die "run this as root: apt-get $*"
        sudo=(sudo)
    fi
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
}

apt_updated=false

# One unreachable source must not stop an install that does not need it.
apt_update() {
    $apt_updated || apt_get update || say "some package lists could not be updated"
    apt_updated=true
}

# apt_offers PACKAGE [MAJOR_VERSION]
apt_offers() {
    apt_update
    [[ $(LC_ALL=C apt-cache policy "$1") =~ Candidate:\ ${2:-[0-9]} ]]
}

apt_install() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    apt_update
    apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Prints micromamba, mamba or conda, whichever is installed.
find_conda() {
    command -v micromamba || command -v mamba || command -v conda
}

# conda_create DIR PACKAGE...
conda_create() {
    "$(find_conda)" create --yes --quiet --override-channels -c conda-forge --prefix "$@" >&2
}

need_python() {
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv
}

# Whether $deps/NAME already holds the packages of scripts/requirements/NAME.txt.
venv_is_current() {
    cmp -s "$root/scripts/requirements/$1.txt" "$deps/$1/installed.txt" &&
        "$deps/$1/bin/python" -c '' 2>/dev/null
}

# make_venv NAME PYTHON [PIP_FLAG]...
make_venv() {
    local name=$1 python=$2 requirements=$root/scripts/requirements/$1.txt
    venv_is_current "$name" && return
    say "installing Python packages into $deps/$name"
    need_python
    "$python" -m venv --clear "$deps/$name"
    "$deps/$name/bin/pip" install --quiet --disable-pip-version-check -r "$requirements" "${@:3}"
    cp "$requirements" "$deps/$name/installed.txt"
}
