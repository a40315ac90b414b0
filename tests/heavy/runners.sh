#!/bin/sh
# Installs the runners that are too heavy for CI, and tests belljar's hooks with them. Run it as
# root, after tests/install_tools.sh; its arguments go to pytest.
set -eu
cd "$(dirname "$0")/../.."
tools=${BELLJAR_TOOLS:-$PWD/build-tools}

from_conda() {
    folder=$tools/$1
    shift
    [ -d "$folder" ] || micromamba create --yes --quiet --prefix "$folder" --override-channels \
        --channel conda-forge "$@"
}

from_conda gradle gradle=9
from_conda go go-nocgo
from_conda python-3.14 python=3.14 pytest=9
from_conda rust rust
[ -d "$tools/turbo" ] || npm install --prefix "$tools/turbo" --ignore-scripts --no-audit --no-fund \
    turbo@2 pnpm@10.34.11

# None of them gets a route out.
PYTHONPATH=tests/e2e exec unshare --net sh -c 'ip link set lo up && exec "$@"' sh \
    /usr/bin/python3 -B -m pytest -c tests/e2e/pytest.ini -p conftest --noconftest \
    tests/heavy/test_runners.py "$@"
