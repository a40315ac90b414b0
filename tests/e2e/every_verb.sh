#!/bin/sh
# Tries each verb of the belljar on PATH, in a new project that holds only the file state/ledger.
# With --refused, the host has nothing to enforce with: verbs must say so, and --best-effort work.
# With --unwatched, it has no supervisor: a run must be refused, and --best-effort work.
set -u

failures=0

# expect STATUS TEXT ARGUMENT...: belljar ends with that status, and prints that text.
expect() {
    status=$1 text=$2
    shift 2
    output=$(DECIDES=1 timeout --kill-after 5 120 belljar "$@" 2>&1)
    case "$? $output" in
    "$status "*"$text"*) echo "ok      belljar $*" ;;
    *)
        printf 'FAILED  belljar %s\nexpected %s and "%s"; got:\n%s\n' "$*" "$status" "$text" "$output"
        failures=$((failures + 1))
        ;;
    esac
}

# The verbs that run a command, on commands that leave the ledger alone.
harmless_verbs() {
    expect 3 wrote run "$@" -- sh -c 'echo > /dev/null && mktemp && echo > made && echo wrote; exit 3'
    expect 124 "" run "$@" --timeout 0.2s -- sleep 600
    expect 0 "1 passed" each "$@" -- python3 -m pytest test_it.py -k quiet
    expect 1 DECIDES audit "$@" -- printenv DECIDES
    expect 1 "DECIDES decides it" why "$@" --network host -- sh -c '! printenv DECIDES'
    expect 1 "Replay:" shake "$@" --only timezone -- sh -c 'date +%z | grep -q +0000'
}

printf '[paths]\nprotect = ["state/"]\nwrite = ["made"]\n' > belljar.toml
# That plugin, if it is installed, opens a socket, which Codex refuses with or without belljar.
printf '[pytest]\naddopts = -p no:rerunfailures\n' > pytest.ini
cat > test_it.py <<'EOF'
def test_quiet(tmp_path):
    (tmp_path / "file").touch()


def test_alert():
    try:
        open("state/ledger", "a").write("fake\n")
    except OSError:
        pass
EOF

expect 2 "belljar -- pytest" hook <<EOF
{"tool_name": "Bash", "tool_input": {"command": "pytest"}, "cwd": "$PWD"}
EOF
if [ "${1-}" = --refused ]; then
    expect 1 --best-effort doctor
    for verb in run each audit why shake; do
        expect 125 Landlock "$verb" -- python3 -m pytest test_it.py
    done
    expect 0 state explain --best-effort
    harmless_verbs --best-effort
    set --
elif [ "${1-}" = --unwatched ]; then
    expect 0 "runs here are refused" doctor
    expect 125 "Nothing is watched" run -- sh -c 'echo fake >> state/ledger'
    touch made
    expect 0 landlock explain --best-effort
    harmless_verbs --best-effort
    set --
else
    expect 0 "was blocked" doctor
    expect 0 state explain
    expect 123 "append state/ledger" run -- sh -c 'echo fake >> state/ledger; true'
    expect 123 "test_it.py::test_alert" run -- python3 -m pytest test_it.py
    expect 1 "it tried to write a ledger" each -- python3 -m pytest test_it.py
    harmless_verbs
    set -- -- true
fi
rm belljar.toml
expect 0 belljar.toml init "$@"

[ "$failures" = 0 ] && [ "$(cat state/ledger)" = "a real row" ]
