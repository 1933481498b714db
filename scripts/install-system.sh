#!/bin/sh
# Installs the programs that the demo and the tests run, if this machine lacks them.
# anvil and solc then come from npm on first use.
set -eu

conda_prefix="$HOME/.cache/rflow/conda"

has_postgres() {
    for program in "$(command -v postgres || true)" /usr/lib/postgresql/*/bin/postgres /usr/pgsql-*/bin/postgres \
        /opt/homebrew/opt/postgresql*/bin/postgres /usr/local/opt/postgresql*/bin/postgres "$conda_prefix/bin/postgres"; do
        [ -x "$program" ] && [ "$("$program" --version | sed 's/[^0-9]*\([0-9]*\).*/\1/')" -ge 15 ] && return 0
    done
    return 1
}

# install WHAT DEBIAN_PACKAGES BREW_PACKAGE [CONDA_PACKAGE]
install() {
    echo "Installing $1..."
    if command -v apt-get >/dev/null; then
        [ "$(id -u)" = 0 ] && sudo="" || sudo=sudo
        $sudo apt-get update -qq
        # shellcheck disable=SC2086
        $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $2 >/dev/null
    elif command -v brew >/dev/null; then
        brew install "$3"
    elif [ -n "${4:-}" ] && conda=$(command -v micromamba || command -v mamba || command -v conda); then
        "$conda" create --yes --quiet --prefix "$conda_prefix" --override-channels --channel conda-forge "$4"
    else
        echo "Install $1, then run make again." >&2
        exit 1
    fi
}

has_postgres || install "PostgreSQL 15 or newer" postgresql postgresql@17 postgresql
command -v npm >/dev/null || install "Node.js" "nodejs npm" node
