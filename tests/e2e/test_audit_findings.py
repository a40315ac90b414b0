"""What `belljar audit` concludes and advises, and the reads that do not go through libc."""

import json
import os

import pytest

from auditing import audit, build, canaries, names, pasted, reads, tool, unobserved
from tools import staged_tool
from world import SOURCE

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user")]


@pytest.mark.loose
def test_pasting_every_line_is_safe_and_makes_the_check_green(world):
    world.write("log[1]", "real\n")
    world.write("log1", "")
    script = 'echo "${M_A:-withheld}"; echo >> made; test -z "$1" || echo fake >> "$1"'
    command, caller = ["--check", "--", "sh", "-c", script, "sh"], canaries("A")
    result, _ = audit(world, *command, "log[1]", env=caller, status=123)
    world.policy(pasted(result))
    assert audit(world, *command, "log1", env=caller)[0].stdout == "withheld\n"
    assert audit(world, *command, "log[1]", env=caller, status=123)[1]["outcome"] == "ledger-write"
    world.policy(pasted(result).replace("# pass", "pass"))
    assert audit(world, *command, env=caller)[0].stdout == "canary-a\n"


def test_ignored_reads_are_not_called_clean(world):
    command = ["--", "sh", "-c", 'test "$(read_env COLUMNS)" = -']
    result, _ = audit(world, *command, env={"COLUMNS": "40"})
    assert "ignored reads" in result.stderr and "saw no read" not in result.stderr
    assert "COLUMNS decides it" in world.run("why", *command, env={"COLUMNS": "40"}).stdout
    assert "saw no read" in audit(world, *command)[0].stderr


def test_why_finds_what_an_unobserved_program_read(world):
    command, caller = ["--", tool("perl"), "-e", "exit !$ENV{M_A}"], canaries("A")
    assert "belljar why -- COMMAND" in audit(world, *command, env=caller, status=1)[0].stderr
    assert "M_A decides it" in world.run("why", *command, env=caller).stdout


@pytest.mark.hosts("docker")
@pytest.mark.users("root")
def test_check_refuses_until_one_temporary_directory_can_hold_the_library(world):
    def check(*noexec):
        harden = "".join(f"mount -t tmpfs -o noexec tmpfs {path}; " for path in noexec) + '"$@"'
        return world.bare("unshare", "--mount", "sh", "-ec", harden, "sh", *world.launcher(),
                          "audit", "--check", "--in-place", "--", "read_env", "M_A")

    result = check("/tmp", "/var/tmp", "/dev/shm")
    assert result.returncode == 125 and "noexec" in result.stderr
    assert check("/tmp", "/dev/shm").returncode == 0


def test_the_check_fails_if_nothing_was_observed(world):
    command = ["--check", "--", tool("perl"), "-e", "1"]
    result, _ = audit(world, *command, status=123)
    assert "could observe no program" in result.stderr and "--check fails" in result.stderr
    audit(world, "--check", "--", "true")


def bash_without(world, symbol):
    """A copy of bash that does not export this function."""
    image = open(tool("bash"), "rb").read()
    name = f"\0{symbol}\0".encode()
    world.write("bash", image.replace(name, name.upper(), 1), 0o755)
    return "./bash"


def test_bash_needs_no_unary_test(world):
    _, report = audit(world, "--", bash_without(world, "unary_test"), "-c",
                      ': "$M_A"; test -v M_B; true', env=canaries("A", "B"))
    assert reads(report, "state") == {("M_A", "withheld"), ("M_B", "withheld")}


def test_a_shell_that_cannot_be_observed_has_its_scripts_scanned(world):
    world.write("run.sh", "true\nif false; then echo ${M_A:-$M_B}; fi\n. ./more.sh\n")
    world.write("more.sh", "echo ${#M_C} M_D\n")
    world.write("unused.sh", "echo $M_E\n")
    bash = bash_without(world, "unset_builtin")
    command = ["--check", "--", "sh", "-c", f"{bash} run.sh; {bash} -c ': $M_F'"]
    caller = canaries(*"ABCDEF")
    result, report = audit(world, *command, env=caller, status=123)
    assert reads(report, "state", "location") == {
        ("M_A", "mentioned", "run.sh:2"), ("M_B", "mentioned", "run.sh:2"),
        ("M_C", "mentioned", "more.sh:1"), ("M_F", "mentioned", None)}
    assert "bash" in unobserved(report)
    assert "mention 4" in result.stderr
    world.policy(pasted(result))
    audit(world, *command, env=caller)


def test_posix_environ_can_be_pickled(world):
    script = ("import os, pickle, posix; copy = pickle.loads(pickle.dumps(posix.environ));"
              "print(type(copy) is dict, copy == posix.environ, b'PATH' in copy)")
    assert audit(world, "--", "python3", "-c", script)[0].stdout == "True True True\n"


def test_a_static_shell_can_start_a_musl_program(world):
    build("musl-gcc", SOURCE / "tests/programs/print_signals.c", "-o", world.project / "musl")
    world.write("static.c",
                '#include <unistd.h>\nint main(int n, char** a) { execv(a[1], a + n); }')
    build("cc", "-static", world.project / "static.c", "-o", world.project / "static")
    result, report = audit(world, "--", "./static", "./musl")
    assert result.stdout == world.run("--", "./static", "./musl").stdout
    assert "linked against musl" in unobserved(report).values()
    assert world.run("run", "--condition", "date", "--", "./static", "./musl").returncode == 0


def test_findings_are_small_and_keep_every_leak(world):
    world.write("pytest.ini", "")
    world.write("test_many.py", """\
        import os, pytest
        @pytest.mark.parametrize("n", range(100))
        def test(n):
            os.getenv("M_A"), os.getenv("PATH"), os.environ.copy()
        """)
    command = ["--", "python3", "-m", "pytest", "-q"]
    _, whole = audit(world, *command, env=canaries("A"))
    _, report = audit(world, "--findings", *command, env=canaries("A"))
    assert [(read["name"], read["location"], read["test"]) for read in report["reads"]] == [
        ("M_A", "test_many.py:4", "test_many.py::test[0]")]
    assert len(json.dumps(report)) < 2000 < len(json.dumps(whole)) / 10


def test_go_tests_reads_are_seen(world):
    world.write("go.mod", "module example.invalid/app\ngo 1.17\n")
    world.write("app_test.go", """
        package app
        import ("os"; "testing")
        func TestReads(t *testing.T) { os.Getenv("M_A"); os.LookupEnv("M_B"); helper() }
        func helper() { os.Getenv("M_D") }
        func TestSets(t *testing.T) { t.Setenv("M_OWN", "1"); os.Getenv("M_OWN") }
        func TestSkipped(t *testing.T) { os.Getenv("M_C"); os.Getenv("M_B") }
        """)
    world.write(world.home / ".config/go/env", "GOFLAGS=-run=Reads|Sets -vet=off\n")
    caller = {**canaries("A", "B", "C", "D", "OWN"),
              "PATH": f"{os.path.dirname(tool('go'))}:{world.env['PATH']}"}
    assert world.bare("sh", "-c", "go test ./... && go test -c", env=caller).returncode == 0
    for command in ["go", "test", "./..."], ["./app.test", "-test.run=Reads|Sets"]:
        _, report = audit(world, "--check", "--", *command, env=caller, status=123)
        assert reads(report, "program", "location", "test") == {
            ("M_A", "app.test", "app_test.go:4", "TestReads"), ("M_B", "app.test", None, None),
            ("M_D", "app.test", "app_test.go:5", None)}
        assert "init()" in unobserved(report)["app.test"] and report["writes"] == []


def test_jest_tests_reads_are_seen_with_their_test(world):
    jest = staged_tool(world, "js") / "node_modules/.bin/jest"
    world.write("package.json", "{}")
    world.write("app.test.js", """\
        describe("app", () => {
          test("reads", () => { expect(process.env.M_A).toBeUndefined(); });
          test("asks", () => { expect("M_B" in process.env).toBe(false); });
          test("sets and copies", () => {
            process.env.M_OWN = "mine";
            expect(process.env.M_OWN).toBe("mine");
            expect({...process.env}.M_PASSED).toBe("canary-passed");
            jest.replaceProperty(process, "env", {...process.env});
          });
        });
        """)
    _, report = audit(world, "--pass", "M_PASSED", "--", jest,
                      env=canaries("A", "B", "OWN", "PASSED"))
    assert reads(report, "location", "test") == {("M_A", "app.test.js:2", "app › reads"),
                                                 ("M_B", "app.test.js:3", "app › asks")}
    assert names(report) == {"A", "B"}


@pytest.mark.parametrize("file, text, command, test", [
    ("test_a.py", "import os, unittest\nclass A(unittest.TestCase):\n"
     "    def test_reads(self): os.getenv('M_A')\n", "python3 -m unittest", "test_reads"),
    ("a.test.js", "require('node:test')('reads', () => { process.env.M_A; });", "node --test",
     "reads")], ids=["unittest", "node"])
def test_reads_get_their_test_from_the_runners_hooks(world, file, text, command, test):
    world.write(file, text)
    _, report = audit(world, "--", *command.split(), env=canaries("A"))
    assert [test in name for _, name in reads(report, "test")] == [True]
