"""For each runtime, the audit names exactly the variables read, or says that it cannot."""

import os
import struct

import pytest

from auditing import audit, build, canaries, names, reads, tool, unobserved
from world import SOURCE

pytestmark = pytest.mark.users("user")

READ_ENV = SOURCE / "tests/programs/read_env.c"

# Each program reads M_SET, M_HELD and M_UNSET, and copies everything to a child that reads M_THIRD.
# It only mentions M_FOURTH, and reads M_OWN after setting it.
SHELL = """
    if [ "$1" = child ]; then echo "$M_THIRD"; exit; fi
    echo "$M_SET"
    : "${M_HELD:-}" "$M_UNSET"
    if false; then echo "$M_FOURTH"; fi
    M_OWN=mine; : "$M_OWN"
    %s "$0" child
"""
PYTHON = """
    import os, subprocess, sys
    if sys.argv[1:]:
        sys.exit(print(os.environ["M_THIRD"]))
    print(os.environ["M_SET"], flush=True)
    os.getenv("M_HELD"), "M_UNSET" in os.environ
    if not sys.argv:
        os.getenv("M_FOURTH")
    os.environ["M_OWN"] = "mine"
    os.environ["M_OWN"]
    subprocess.run([sys.executable, __file__, "child"], env=os.environ.copy(), check=True)
"""
RUBY = """
    $stdout.sync = true
    (puts ENV["M_THIRD"]; exit) if ARGV[0]
    puts ENV.fetch("M_SET")
    ENV["M_HELD"]; ENV.key?("M_UNSET")
    ENV["M_FOURTH"] if ARGV[1]
    ENV["M_OWN"] = "mine"; ENV["M_OWN"]
    system(ENV.to_h, "ruby", __FILE__, "child", exception: true)
"""
NODE = """
    if (process.argv[2]) { console.log(process.env.M_THIRD); process.exit(); }
    console.log(process.env.M_SET);
    process.env.M_HELD; "M_UNSET" in process.env;
    if (process.argv[3]) process.env.M_FOURTH;
    process.env.M_OWN = "mine"; process.env.M_OWN;
    structuredClone({...process.env});
    require("child_process").execFileSync(process.execPath, [__filename, "child"],
                                          {stdio: "inherit"});
"""
RUST = """
    use std::env;
    fn main() {
        if env::args().count() > 1 { return println!("{}", env::var("M_THIRD").unwrap()); }
        println!("{}", env::var("M_SET").unwrap());
        let _ = (env::var("M_HELD"), env::var_os("M_UNSET"));
        if env::args().count() > 9 { let _ = env::var("M_FOURTH"); }
        std::process::Command::new(env::current_exe().unwrap())
            .arg("child").env_clear().envs(env::vars()).status().unwrap();
    }
"""
CPP = """
    #include <cstdio>
    #include <cstdlib>
    #include <string>
    static const char* early = std::getenv("M_HELD");
    int main(int argc, char** argv) {
        if (argc > 1) return std::puts(std::getenv("M_THIRD")) < 0;
        std::puts(secure_getenv("M_SET"));
        std::fflush(stdout);
        if (early || std::getenv("M_UNSET")) std::getenv("M_FOURTH");
        return std::system((std::string(argv[0]) + " child").c_str());
    }
"""
GO = """
    package main
    import ("os"; "os/exec")
    func main() {
        println(os.Getenv("M_SET"))
        exec.Command("read_env", "M_THIRD").Run()
    }
"""


def script(interpreter, text, *flags):
    return lambda world: [tool(interpreter), *flags, world.write("program", text)]


def compiled(compiler, file, text):
    def make(world):
        build(compiler, world.write(file, text), "-o", world.project / "program")
        return ["./program"]
    return make


def in_virtualenv(world):
    build("python3", "-m", "venv", "--without-pip", world.project / "venv")
    return ["venv/bin/python", world.write("program", PYTHON)]


def in_c(world):
    return [world.bin / "read_env", "M_SET", "M_HELD", "M_UNSET", "--by", "execve", "M_THIRD"]


RUNTIMES = {
    "c": in_c,
    "c++": compiled("c++", "program.cpp", CPP),
    "rust": compiled("rustc", "program.rs", RUST),
    "ruby": script("ruby", RUBY),
    "node": script("node", NODE),
    "python": script("python3", PYTHON),
    "python -I": script("python3", PYTHON, "-I"),
    "python -S -X dev": script("python3", PYTHON, "-S", "-X", "dev", "-W", "error"),
    "virtualenv": in_virtualenv,
    "bash": script("bash", SHELL % "bash"),
    "dash": script("dash", SHELL % "dash"),
}


def audit_matrix(world, *command):
    return audit(world, "--all", "--pass", "M_SET", "--pass", "M_THIRD", "--pass", "M_FOURTH",
                 "--", *command, env=canaries("SET", "HELD", "THIRD", "FOURTH", "OWN"))


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_exactly_the_variables_read(world, runtime):
    result, report = audit_matrix(world, *RUNTIMES[runtime](world))
    assert [line for line in result.stdout.split() if line != "-"] == ["canary-set", "canary-third"]
    assert reads(report, "state") == {("M_SET", "passed"), ("M_HELD", "withheld"),
                                      ("M_UNSET", "unset"), ("M_THIRD", "passed")}
    assert report["unobserved"] == []


def static_program(world):
    build("cc", "-static", READ_ENV, "-o", world.project / "server")
    return ["./server", "M_SET"]


def go_program(world):
    build("go", "build", "-o", world.project / "server", world.write("main.go", GO),
          env={**os.environ, "GOCACHE": str(world.outside), "GOFLAGS": "", "HOME": str(world.home)})
    return ["./server"]


BLIND = {
    "static": (static_program, "server", "statically linked"),
    "go": (go_program, "server", "Go"),
    "jvm": (lambda world: [tool("java"), "-version"], "java", "own copy"),
    "perl": (script("perl", "print $ENV{M_SET}"), "perl", "own copy"),
    "zsh": (script("zsh", "echo $M_SET", "-f"), "zsh", "own copy"),
    "make": (script("make", "all:\n\t@echo $(M_SET)\n", "-f"), "make", "own copy"),
    "awk": (lambda world: ["awk", 'BEGIN { print ENVIRON["M_SET"] }'], "awk", "own copy"),
}


@pytest.mark.hosts("namespaces")
@pytest.mark.parametrize("runtime", BLIND)
def test_what_cannot_be_observed_is_declared(world, runtime):
    make, program, reason = BLIND[runtime]
    command = make(world)
    for parent in [], ["env", "-i", "PATH=" + world.env["PATH"]]:
        result, report = audit_matrix(world, *parent, *command)
        assert reason in unobserved(report)[program]
        assert any(program in gap for gap in report["gaps"])
        assert "partial" in result.stderr and "belljar why --" in result.stderr


@pytest.mark.hosts("namespaces")
def test_children_of_unobserved_programs_are_observed(world):
    assert names(audit_matrix(world, *go_program(world))[1]) == {"THIRD"}
    make = script("make", "all:\n\t@echo $$M_THIRD\n", "-f")
    assert names(audit_matrix(world, *make(world))[1]) == {"THIRD"}


@pytest.mark.hosts("namespaces")
def test_a_script_is_judged_by_its_interpreter(world):
    static_program(world)
    world.write("run", f"#!{world.project}/server\n", 0o755)
    assert unobserved(audit_matrix(world, "./run")[1]) == {"server": "statically linked"}


@pytest.mark.hosts("namespaces")
def test_a_program_for_another_processor_is_declared(world):
    image = bytearray((world.bin / "read_env").read_bytes())
    struct.pack_into("H", image, 18, 0xFFFE)  # e_machine
    world.write("foreign", bytes(image), 0o755)
    _, report = audit_matrix(world, "sh", "-c", "./foreign; true")
    assert "another architecture" in unobserved(report)["foreign"]


@pytest.mark.hosts("namespaces")
def test_a_program_that_cannot_be_read_is_declared(world):
    server = world.write(world.outside / "server", (world.bin / "read_env").read_bytes(), 0o111)
    assert "cannot be read" in unobserved(audit_matrix(world, "env", server)[1])["server"]


@pytest.mark.hosts("docker")
@pytest.mark.users("root")
def test_a_library_that_cannot_load_is_declared(world):
    harden = 'for d in /tmp /var/tmp /dev/shm; do mount -t tmpfs -o noexec tmpfs $d; done; "$@"'
    result = world.bare("unshare", "--mount", "sh", "-ec", harden, "sh",
                        *world.launcher(), "audit", "--in-place", "--", "read_env", "M_A")
    assert result.stdout == "-\n"
    assert "partial" in result.stderr and "library did not load" in result.stderr


@pytest.mark.hosts("namespaces")
def test_a_dash_that_fails_the_self_check_is_declared(world):
    world.write("dash", (world.bin / "read_env").read_bytes(), 0o755)
    result, report = audit_matrix(world, "./dash", "M_SET")
    assert result.stdout == "canary-set\n"
    assert "self-check" in unobserved(report)["dash"]


@pytest.mark.hosts("namespaces")
@pytest.mark.parametrize("how", ["execve", "execv", "execvp", "execl", "execlp", "execle",
                                 "fexecve", "posix_spawn", "posix_spawnp", "system", "popen"])
def test_a_child_is_followed_without_environment_or_descriptors(world, how):
    command = [world.bin / "read_env", "--close", "--empty", "--by", how]
    result, report = audit_matrix(world, *command, "M_HELD")
    assert (result.stdout, reads(report, "program")) == ("-\n", {("M_HELD", "read_env")})
    command.append("--list")
    assert audit_matrix(world, *command)[0].stdout == world.bare(*command).stdout


SHELL_READS = """
    : $M_A ${M_B:-$M_C} ${#M_D} $((M_E + 1)) ${M_F#x} "$(echo "$M_G")"
    case $M_H in *) ;; esac
    inner() { local M_LOCAL=1; : "$M_LOCAL" "$M_I"; }; inner
    cat >/dev/null <<END
    $M_J
    END
    eval ': $M_K'
    export M_L; printenv M_L
    (set -u; : "$M_M") 2>/dev/null
    : ${PATH:-$M_UNTAKEN} ${M_A:+${M_UNTAKEN:-$M_UNTAKEN}} $M_N '$M_QUOTED' # $M_COMMENT
    M_PREFIX=1 true; export M_EXPORTED=1; printenv M_EXPORTED
    for M_LOOP in 1; do : $M_LOOP; done
    unset M_GONE; : "$M_GONE"; printenv M_GONE
"""
BASH_READS = """
    [[ -v M_O ]]; name=M_P; : "${!name}" "${M_Q[@]}" "${M_R/a/b}" "${M_S:1:2}"; ((M_T > 1))
    declare -n reference=M_U; : "$reference"
    declare M_DECLARED=1; printf -v M_PRINTED x; M_ARRAY[1]=2
    declare -p M_A 2>/dev/null || echo still unset
"""


@pytest.mark.hosts("namespaces")
@pytest.mark.parametrize("shell, text, expected", [
    ("dash", SHELL_READS, "ABCDEFGHIJKLMN"),
    ("bash", SHELL_READS + BASH_READS, "ABCDEFGHIJKLMNOPQRSTU")], ids=["dash", "bash"])
def test_expansions_are_reads_and_nothing_else_is(world, shell, text, expected):
    command = [shell, world.write("run.sh", text + "    true\n")]
    result, report = audit(world, "--all", "--", *command)
    assert names(report) == set(expected)
    assert result.stdout == world.bare(*command).stdout


@pytest.mark.hosts("namespaces")
def test_a_copy_in_python_is_listed_and_is_no_read(world):
    world.write("app.py", """\
        import copy, os
        os.environ.copy()
        {**os.environ}
        dict(os.environ.items())
        {name: os.environ[name] for name in sorted(os.environ)}
        copy.deepcopy(os.environ)
        for name in os.environ:
            pass
        os.environ["M_SET"]
        os.environ.pop("M_OWN", None)
        os.getenv("M_OWN")
        kept = os.environ.pop("M_HELD", None)
        """)
    result, report = audit_matrix(world, "python3", "app.py")
    assert reads(report, "location") == {("M_SET", "app.py:9"), ("M_HELD", "app.py:12")}
    assert {copy["location"] for copy in report["copies"]} >= {
        f"app.py:{line}" for line in (2, 3, 4, 5, 7)}
    assert "reads from a copy are not seen" in result.stderr


@pytest.mark.hosts("namespaces")
@pytest.mark.parametrize("text, read, copies", [
    ("env.A, env.AA", {"A", "AA"}, 0), ("Object.entries(env)", set(), 1),
    ("env.A, {...env}, env.zz", {"A", "zz"}, 1)])
def test_node_tells_a_copy_from_reads_in_the_same_order(world, text, read, copies):
    settings = [f"--set={name}=1" for name in ("A", "AA", "AAA", "zz")]
    _, report = audit(world, *settings, "--", tool("node"), "-e", "env = process.env;" + text)
    assert {"A", "AA", "AAA", "zz"} & {each["name"] for each in report["reads"]} == read
    assert len(report["copies"]) == copies


@pytest.mark.hosts("namespaces")
def test_libcs_own_reads_are_seen(world):
    _, report = audit(world, "--", "date", env={"LC_TIME": "C"})
    assert {(read["name"], read["state"]) for read in report["reads"]} >= {
        ("LC_TIME", "withheld"), ("LANG", "set"), ("TZ", "set")}


def test_the_library_builds_for_aarch64(tmp_path):
    sources = [*SOURCE.glob("src/audit/preload/*.c"), *SOURCE.glob("src/preload/*.c")]
    build("aarch64-linux-gnu-gcc", "-shared", "-fPIC", "-O2", "-D_GNU_SOURCE", "-Wall", "-Werror",
          "-iquote", SOURCE / "src/preload", "-Wl,--no-undefined", *sources,
          "-o", tmp_path / "audit.so")
    assert struct.unpack_from("H", (tmp_path / "audit.so").read_bytes(), 18) == (183,)  # EM_AARCH64
