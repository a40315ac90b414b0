"""Work that does little but make, read and remove files."""

import shutil
import subprocess
import tarfile

from launcher import both_backends
from measure import Bench, Command

GIT = "git -c user.name=test -c user.email=test@example.invalid"


def shell(script: str) -> Command:
    return ["sh", "-ec", script]


def make_archive(bench: Bench, count: int) -> str:
    sample = bench.project / "sample"
    sample.write_bytes(b"x" * 1000)
    name = f"files{count}.tar"
    with tarfile.open(bench.project / name, "w") as archive:
        for number in range(count):
            archive.add(sample, f"d{number // 100}/f{number}")
    return name


def untar_and_remove(archive: str, place: str, workers: int = 1) -> Command:
    return shell(f"for n in $(seq {workers}); do (d=$(mktemp -dp {place}); "
                 f"tar -C $d -xf {archive}; rm -r $d) & pids=\"$pids $!\"; done; "
                 "for pid in $pids; do wait $pid; done")


def strace(command: Command) -> dict[str, Command]:
    """The other way to learn which write failed."""
    return {"strace --seccomp-bpf": ["strace", "--seccomp-bpf", "-f", "-Z", "-e", "trace=%file",
                                     "-o", "/dev/null", *command]}


def compare_with_strace(bench: Bench, command: Command) -> None:
    """Apart from the others, which need more rounds than strace has time for."""
    bench.compare("The same under strace", {"bare": command, **strace(command)}, 1)


def untar(bench: Bench) -> None:
    archive = make_archive(bench, 5000)
    (bench.project / "out").mkdir()
    for place, workers, rounds in (("out", 1, 21), ("out", 8, 15), ("${TMPDIR:-/tmp}", 1, 9),
                                   ("${TMPDIR:-/tmp}", 8, 5)):
        command = untar_and_remove(archive, place, workers)
        bench.compare(f"Untar and remove 5,000 files in {place}, {workers} at once", {
            "bare": command, **both_backends(bench, command, "--write", "out/")}, rounds)
        compare_with_strace(bench, command)


def shadow(bench: Bench) -> None:
    """The supervisor makes each write: one under a glob is real, and a known one is shadowed."""
    (bench.project / "old").mkdir()
    known = bench.project / "belljar.known"
    command = untar_and_remove(make_archive(bench, 5000), "old")
    bench.compare("Untar and remove 5,000 files under a write glob", {
        "bare": command, **both_backends(bench, command, "--write", "old/*"),
        **strace(command)}, 5)
    bench.compare("The same in a private directory", {
        "bare": command, **both_backends(bench, command, "--private", "old/")}, 5)
    known.write_text("\told\n")
    bench.compare("The same in a directory of belljar.known", {
        "bare": command, **both_backends(bench, command), **strace(command)}, 5)
    bench.compare("Shadowed files", {
        f"{count:,}": bench.jar("--", "tar", "-C", "old", "-xf", make_archive(bench, count))
        for count in (2000, 20_000)}, 3)
    known.unlink()


def git_fixtures(bench: Bench) -> None:
    command = shell(f"""for n in $(seq 30); do
        cd $(mktemp -d); git init -q; for f in a b c; do echo $n $f > $f; done
        git add .; {GIT} commit -qm one; git checkout -qb two; git log > /dev/null; rm -r $PWD
    done""")
    bench.compare("30 git repositories, made, used and removed", {
        "bare": command, **both_backends(bench, command), **strace(command)}, 15)


def hidden(bench: Bench) -> None:
    tree = bench.project / "tree"
    tree.mkdir()
    subprocess.run(["tar", "-C", tree, "-xf", make_archive(bench, 20_000)], check=True)
    (bench.project / ".env").write_text("URL=made-up\n")
    for command in (["find", ".", "-size", "+1"], ["grep", "-rc", "needle\\|xx", "tree"]):
        bench.compare(f"{command[0]} over 20,000 files, with .env hidden", {
            "bare": command, **both_backends(bench, command, "--hide", ".env"),
            "Landlock alone": bench.jar("--backend", "landlock", "--no-watch", "--", *command),
        }, 61)
        compare_with_strace(bench, command)
    shutil.rmtree(tree)


def toolchains(bench: Bench) -> None:
    for name, text in {
        "go/go.mod": "module sample\ngo 1.19\n",
        "go/a_test.go": 'package sample\nimport ("os"; "testing")\nfunc TestFile(t *testing.T) '
                        '{ os.WriteFile(t.TempDir() + "/f", nil, 0o600) }\n',
        "rust/Cargo.toml": '[package]\nname = "sample"\nversion = "0.1.0"\nedition = "2021"\n',
        "rust/src/lib.rs": "#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n",
    }.items():
        (bench.project / name).parent.mkdir(parents=True, exist_ok=True)
        (bench.project / name).write_text(text)
    for title, folder, command in (
        ("go test, with a warm build cache", "go", shell("go test -count=1 ./...")),
        ("A cold cargo test", "rust", shell("rm -rf target; cargo test --offline")),
    ):
        subprocess.run(command, cwd=folder, env=bench.env, check=True, capture_output=True)
        subprocess.run(["git", "init", "-q", folder], check=True)
        commands = {"bare": command, **both_backends(bench, command)}
        bench.compare(title, {name: ["env", "-C", folder, *words]
                              for name, words in commands.items()}, 15)
