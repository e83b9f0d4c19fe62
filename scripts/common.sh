# shellcheck shell=bash
# What the other scripts share. Everything here prints to standard error only.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv-test

build_packages=(build-essential cmake pkg-config libopenblas-openmp-dev libzip-dev libjansson-dev
    zlib1g-dev libfast-float-dev libutf8proc-dev)
# libomp-dev gives clang-tidy an omp.h that it can parse.
check_packages=(libcriterion-dev python3-venv clang-format clang-tidy libomp-dev shellcheck
    ccache git libopenmpi-dev openmpi-bin plink2)
# New releases of these two bring new findings, so they move only when we move them.
python_linters=("ruff==0.17.*" "mypy==2.5.*")

say() {
    echo "== $*" >&2
}

# as_root COMMAND...: standard input may be the user's data, so the command does not get it.
as_root() {
    local sudo=()
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" "$@" >&2 </dev/null
}

# install_packages NAME...: installs those of these Debian packages that are missing.
install_packages() {
    local package missing=()
    if ! command -v apt-get >/dev/null; then
        say "No apt-get here; going on as if the equivalents of these are installed: $*"
        return
    fi
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)) && ! command -v sudo >/dev/null; then
        say "There is no sudo. As root, run: apt-get install ${missing[*]}"
        return 1
    fi
    say "Installing ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_build_tools() {
    install_packages "${build_packages[@]}"
}

make_venv() {
    install_packages python3-venv
    [[ -x $venv/bin/pip ]] || python3 -m venv --clear "$venv" >&2
}

install_check_tools() {
    install_packages "${build_packages[@]}" "${check_packages[@]}"
    make_venv
    pip_install "${python_linters[@]}"
}

pip_install() {
    "$venv/bin/pip" install --quiet --disable-pip-version-check "$@" >&2
}

# conda_prefix FOLDER SPEC...: installs conda-forge's packages there, unless it has done so before.
conda_prefix() {
    local stamp=$1/conda-meta/asked-for
    [[ ! -f $stamp || $(<"$stamp") != "${*:2}" ]] || return 0
    if ! command -v micromamba >/dev/null; then
        say "This needs micromamba on PATH. It is a single program, and needs no root"
        return 1
    fi
    say "Installing from conda-forge: ${*:2}"
    micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@" >&2
    echo "${*:2}" >"$stamp"
}

# configure FOLDER [CMAKE_OPTION...]
configure() {
    cmake -S "$root" -B "$@" --log-level=WARNING >&2
}

# build FOLDER [CMAKE_OPTION...]
build() {
    cmake --build "$@" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2
}

# unpack_serial_openblas FOLDER: for the tests. Installed, it could become other programs' BLAS.
unpack_serial_openblas() {
    if [[ -d $1/usr ]] || ! command -v apt-get >/dev/null; then
        return
    fi
    mkdir -p "$1"
    (
        cd "$1" || exit
        apt-get download -qq libopenblas0-serial ||
            { as_root apt-get update -qq && apt-get download -qq libopenblas0-serial; }
        dpkg-deb --extract ./*.deb . && rm ./*.deb
    ) >&2 </dev/null
}

# configure_tests FOLDER [CMAKE_OPTION...]
configure_tests() {
    unpack_serial_openblas "$1/serial-openblas"
    configure "$@" -DCMAKE_BUILD_TYPE=Release -DLASSOGRID_TESTS=ON -DLASSOGRID_WERROR=ON
}

# pip_build PIP ARGUMENT...: runs a pip that compiles lassogrid. pip unpacks the source into a new
# folder each time, and these settings let ccache see that it is the same.
pip_build() {
    CCACHE_BASEDIR=$(realpath "${TMPDIR:-/tmp}") CCACHE_NOHASHDIR=1 CCACHE_DIR=$root/build-wheel/ccache \
        CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache \
        "$@" --quiet --disable-pip-version-check --no-cache-dir --config-settings build-dir=build >&2
}

# run_r_tests LIBRARY: on the R package that is installed in that folder.
run_r_tests() {
    local test
    for test in "$root"/tests/r/test_*.R; do
        say "${test##*/}"
        (cd "$root/tests/r" && R_LIBS=$1 Rscript "$test") >&2
    done
}
