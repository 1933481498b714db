#!/bin/sh
# Installs the programs that the demo runs, and with the argument `tests` those that the tests run too.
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

if [ "${1:-}" = tests ]; then
    command -v promtool >/dev/null || install Prometheus prometheus prometheus prometheus
    command -v pgbouncer >/dev/null || [ -x /usr/sbin/pgbouncer ] || install PgBouncer pgbouncer pgbouncer
    command -v chromium >/dev/null || [ -n "${RFLOW_TEST_BROWSER:-}" ] || install Chromium "chromium fonts-dejavu-core" chromium
fi
