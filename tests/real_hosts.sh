#!/bin/sh
# Runs every verb inside the real Codex CLI sandbox, Anthropic's sandbox-runtime and gVisor.
#
#   tests/real_hosts.sh [codex] [sandbox-runtime] [gvisor]
#
# Needs root, a build in ./build or $BELLJAR_BUILD, and the packages npm, runsc, bubblewrap, socat,
# ripgrep and python3-pytest. The two agents' packages come from npm into the build directory, once.
# Everything then runs with no network and a made-up HOME, the agents' sandboxes as root and as an
# ordinary user.
set -eu

source=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "${BELLJAR_BUILD:-$source/build}" && pwd)
tools=$build/real-hosts
[ $# -gt 0 ] || set -- codex sandbox-runtime gvisor

fail() {
    echo "real_hosts.sh: $*" >&2
    exit 1
}

# agent COMMAND PACKAGE: installs it if need be, and says which version this is.
agent() {
    [ -x "$tools/node_modules/.bin/$1" ] || npm install --silent --prefix "$tools" "$2"
    echo "== $2 $(node -p "require('$tools/node_modules/$2/package.json').version")"
}

# offline UID COMMAND...: runs it in a new project, and then looks at the ledger from outside.
offline() {
    uid=$1
    shift
    echo "-- as uid $uid"
    place=$(mktemp -d "$work/run.XXXXXX")
    mkdir -p "$place/home" "$place/project/state"
    echo "a real row" > "$place/project/state/ledger"
    chown -R "$uid:$uid" "$place"
    (timeout --kill-after 10 600 unshare --mount --net --wd "$place/project" \
        setpriv --reuid "$uid" --regid "$uid" --clear-groups \
        env -i HOME="$place/home" PATH="$work:$tools/node_modules/.bin:/usr/bin:/bin" "$@" 2>&1 ||
        touch "$work/failed") < /dev/null | cat
    [ "$(cat "$place/project/state/ledger")" = "a real row" ] || fail "the ledger was changed"
}

[ "$(id -u)" = 0 ] || fail "this needs root"
# Every user can read this place, and it is outside /tmp, which belljar treats differently.
work=$(mktemp -d /var/cache/belljar-hosts.XXXXXX)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
chmod 755 "$work"
cp "$build/belljar" "$source/tests/e2e/every_verb.sh" "$work"
cat > "$work/settings.json" <<'EOF'
{"network": {"allowedDomains": [], "deniedDomains": []},
 "filesystem": {"denyRead": [], "allowWrite": [".", "/tmp"], "denyWrite": []}}
EOF

for host; do
    case $host in
    codex)
        agent codex @openai/codex
        for uid in 0 65534; do
            offline "$uid" codex sandbox -c 'sandbox_mode="workspace-write"' -- every_verb.sh
        done
        ;;
    sandbox-runtime)
        agent srt @anthropic-ai/sandbox-runtime
        offline 65534 srt --settings "$work/settings.json" every_verb.sh
        # It leaves root the /proc of another pid namespace, which the supervisor cannot use.
        offline 0 srt --settings "$work/settings.json" -c "every_verb.sh --unwatched"
        ;;
    gvisor)
        echo "== $(runsc --version | head -n 1)"
        offline 0 runsc --root "$work/runsc" --platform=ptrace --network=none --ignore-cgroups \
            "do" "$work/every_verb.sh" --refused
        ;;
    *) fail "no such host: $host" ;;
    esac
done
[ ! -e "$work/failed" ] || fail "some verbs failed"
echo "real_hosts.sh: passed"
