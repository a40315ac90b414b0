#!/bin/sh
# Usage: run.sh MODULE [PYTEST_ARGUMENT...]
# Installs the toolchains and servers that are too heavy for CI, and runs a module of this folder.
# Run it as root, after packaging/bootstrap.sh test.
set -eu
module=$1
shift
cd "$(dirname "$0")/../.."
tools=${BELLJAR_TOOLS:-$PWD/build-tools}/stacks

from_conda() {
    folder=$tools/$1
    shift
    [ -d "$folder" ] || micromamba create --yes --quiet --prefix "$folder" --override-channels \
        --channel conda-forge "$@"
}

from_npm() {
    folder=$tools/$1
    shift
    [ -d "$folder" ] || PATH=$tools/node/bin:$PATH npm install --prefix "$folder" --save-exact \
        --no-audit --no-fund --loglevel=error "$@"
}

from_conda dotnet dotnet=10
from_conda go go-nocgo=1.26.3
from_conda gradle --no-deps gradle=9.3.1
from_conda node nodejs=24
from_conda pytest9 pytest=9.1.1
from_conda rust rust
from_conda tools mise=2026.4.3 sccache=0.11.0 uv=0.12.21
from_npm monorepo --ignore-scripts nx@24.2.1 turbo@2.11.18 vitest@5.1.2
from_npm pnpm pnpm@12.31.0
from_npm pnpm10 pnpm@10.34.11
dpkg -s postgresql redis-server >/dev/null 2>&1 || apt-get install --yes postgresql redis-server

# None of them gets a route out, and the servers can have their usual ports.
PYTHONPATH=tests/e2e exec unshare --net sh -c 'ip link set lo up && exec "$@"' sh \
    /usr/bin/python3 -B -m pytest -c tests/e2e/pytest.ini -p conftest --noconftest \
    "tests/heavy/$module" "$@"
