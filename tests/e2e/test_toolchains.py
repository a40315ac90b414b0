"""Real toolchains on tiny projects with no policy file: the same result inside, and warm caches."""

import json
import os
import shutil

import pytest

from tools import staged_tool
from world import need

pytestmark = pytest.mark.users("user")


def has(world, *programs):
    for program in programs:
        need(shutil.which(program, path=world.env["PATH"]), program)


def passed(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def outside(world, script, **options):
    return passed(world.bare("sh", "-ec", script, **options))


def inside(world, script, *flags, **options):
    return passed(world.run("--quiet", *flags, "--", "sh", "-ec", script, **options))


def assert_kept(world, *names):
    """The command cannot change these files of HOME."""
    for name in names:
        path = world.write(world.home / name, "")
        world.sh(f"echo changed > ~/{name}")
        assert path.read_text() == ""


def test_go(world):
    has(world, "go")
    world.write("go.mod", "module example.test/sum\n\ngo 1.18\n")
    world.write("sum.go", "package sum\n\nfunc Sum(a, b int) int { return a + b }\n")
    world.write("sum_test.go", """
        package sum

        import ("os"; "testing")

        func TestSum(t *testing.T) {
            if err := os.WriteFile(t.TempDir()+"/x", nil, 0o600); err != nil || Sum(1, 2) != 3 {
                t.Fatal(err)
            }
        }
    """)
    test = "go test -vet=off -count=1 -v ./..."
    assert "--- PASS: TestSum" in outside(world, test)
    assert "--- PASS: TestSum" in inside(world, test)

    # With -x, go prints each compilation that the cache does not spare it.
    build = "go build -x ./... 2>&1"
    outside(world, build)
    assert "/compile " not in inside(world, build)
    world.write("more.go", "package sum\n\nfunc Zero() int { return 0 }\n")
    assert "/compile " in inside(world, build)
    assert "/compile " not in outside(world, build)
    assert_kept(world, "go/bin/tool", ".config/go/env")


def test_go_makes_its_cache_in_a_home_that_has_none(world):
    has(world, "go")
    world.write("go.mod", "module example.test/sum\n")
    world.write("sum.go", "package sum\n")
    assert not (world.home / ".cache").exists()
    assert inside(world, "go list .") == "example.test/sum\n"
    assert (world.home / ".cache/go-build").is_dir()


def test_gos_own_settings_hold(world):
    has(world, "go")
    world.write("go.mod", "module example.test/sum\n")
    first, cache = world.mkdir(world.outside / "first"), world.outside / "cache"
    env = {"GOPATH": f"{first}:{world.outside}/second"}
    outside(world, f"go env -w GOCACHE={cache}")
    script = 'for place in $(go env GOCACHE GOMODCACHE); do mkdir -p "$place/new"; done'
    inside(world, script, env=env)
    assert (cache / "new").is_dir() and (first / "pkg/mod/new").is_dir()


def test_cargo(world):
    has(world, "cargo", "rustc", "git")
    library = world.outside / "adder"
    world.write(library / "Cargo.toml", '[package]\nname = "adder"\nversion = "0.1.0"\n')
    world.write(library / "src/lib.rs", "pub fn add(a: u8, b: u8) -> u8 { a + b }\n")
    outside(world, "git init -q; git add .; git -c user.name=t -c user.email=t@test commit -qm 1",
            cwd=library)
    world.write("Cargo.toml", f"""
        [package]
        name = "sum"
        version = "0.1.0"
        edition = "2018"
        [dependencies]
        adder = {{ git = "file://{library}" }}
    """)
    world.write("src/lib.rs", "#[test]\nfn adds() { assert_eq!(adder::add(1, 2), 3); }\n")

    # What is fetched inside is there for an offline run outside, and the build is reused.
    assert "test adds ... ok" in inside(world, "cargo test --lib")
    for where in (outside, inside):
        output = where(world, "cargo test --lib --offline 2>&1")
        assert "test adds ... ok" in output
        assert "Compiling" not in output
    assert_kept(world, ".cargo/bin/tool", ".cargo/config.toml")


@pytest.mark.users("user")
def test_a_test_may_build_a_crate_of_its_own(world):
    has(world, "cargo", "rustc")
    for folder in ".", "tests/data/small":
        world.write(f"{folder}/Cargo.toml", '[package]\nname = "it"\nversion = "0.1.0"\n')
        world.write(f"{folder}/src/lib.rs", "")
    strictly(world, "cd tests/data/small; cargo check --offline; rm -r target")


def test_npm(world):
    has(world, "node", "npm")
    world.write(world.home / ".npmrc", "update-notifier=false\noffline=true\n")
    world.mkdir(world.home / ".npm")
    world.write("package.json", json.dumps(
        {"name": "sum", "version": "1.0.0", "scripts": {"test": "node test.js"}}))
    world.write("test.js", """
        const fs = require("fs"), os = require("os");
        fs.rmdirSync(fs.mkdtempSync(os.tmpdir() + "/sum"));
        console.log("strict:", process.env.CI);
    """)
    results = [where(world, "npm test --silent", env={"CI": "1"}) for where in (outside, inside)]
    assert results == ["strict: 1\n"] * 2

    cache = world.home / ".npm/_cacache"
    assert not cache.exists()
    assert inside(world, "npm pack --silent", "--write", "*.tgz") == "sum-1.0.0.tgz\n"
    assert any(path.is_file() for path in cache.rglob("*"))


def test_a_sub_folders_toolchain_is_detected(world):
    world.write("apps/web/package.json", "{}")
    assert inside(world, "echo $CI", env={"CI": "true"}) == "true\n"


def test_ctest_with_ccache(world):
    has(world, "cmake", "ctest", "ccache", "make", "cc")
    world.write("CMakeLists.txt", """
        cmake_minimum_required(VERSION 3.16)
        project(sum C)
        enable_testing()
        add_executable(sum sum.c)
        add_test(NAME sum COMMAND sum)
    """)
    world.write("sum.c", "int main(void) { return 0; }\n")
    test = """rm -rf build; cmake -B build -DCMAKE_C_COMPILER_LAUNCHER=ccache; cmake --build build
              cd build; ctest"""
    # ccache keeps results apart by locale, so the two sides share them only under the same one.
    assert "100% tests passed" in outside(world, test, env={"LANG": "C.UTF-8"})
    assert "100% tests passed" in inside(world, test)
    counts = dict(line.split() for line in outside(world, "ccache --print-stats").splitlines())
    assert counts["cache_miss"] == "1"
    assert int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"]) == 1


@pytest.mark.parametrize("variable, cache, settings", [
    (None, ".cache/ccache", ".config/ccache"),
    (None, ".ccache", ".ccache"),
    (("CCACHE_DIR", "own"), "own", "own"),
    (("XDG_CACHE_HOME", "moved"), "moved/ccache", ".config/ccache"),
])
def test_ccache_keeps_its_place_and_its_settings(world, variable, cache, settings):
    has(world, "ccache")
    world.write("Makefile", "")
    world.mkdir(world.home / cache)
    world.write(world.home / settings / "ccache.conf", "max_files = 77\n")
    env = {variable[0]: str(world.home / variable[1])} if variable else {}
    ask = "realpath $(ccache -k cache_dir); ccache -k max_files"
    assert outside(world, ask, env=env) == f"{world.home / cache}\n77\n"
    assert inside(world, f"{ask}; touch ~/{cache}/new", env=env) == f"{world.home / cache}\n77\n"
    assert (world.home / cache / "new").exists()


def test_ccache_goes_where_its_settings_say(world):
    has(world, "ccache")
    world.write("Makefile", "")
    config, cache = world.outside / "config", world.mkdir(world.outside / "cache")
    world.write(config / "ccache/ccache.conf", f"cache_dir = {cache}\nmax_files = 77\n")
    script = 'ccache -k max_files; touch "$(ccache -k cache_dir)/new"'
    assert inside(world, script, env={"XDG_CONFIG_HOME": str(config)}) == "77\n"
    assert (cache / "new").exists()


def test_php_keeps_a_session(world):
    has(world, "php")
    result = world.run("--", "php", "-r", 'echo session_start(), session_destroy();')
    assert passed(result) == "11"


def install_ruby(world):
    """Gives the user rbenv's shims, for a version that only prints its name."""
    has(world, "rbenv")
    world.write(world.home / ".rbenv/versions/9.9/bin/ruby", "#!/bin/sh\necho ruby 9.9\n", 0o755)
    outside(world, "rbenv rehash")
    return {"PATH": f"{world.home}/.rbenv/shims:{world.env['PATH']}", "RBENV_VERSION": "9.9"}


def test_a_shim_picks_the_same_version(world):
    assert inside(world, "ruby -v", env=install_ruby(world)) == "ruby 9.9\n"


def test_java(world):
    has(world, "java", "javac")
    world.write("pom.xml", "<project/>\n")
    world.write("Sum.java", """
        import java.nio.file.*;

        public class Sum {
            public static void main(String[] arguments) throws Exception {
                Files.delete(Files.createTempFile("sum", null));
                System.out.println(System.getenv("JAVA_HOME"));
            }
        }
    """)
    repository = world.mkdir(world.home / ".m2/repository")
    test = "javac -d target Sum.java 2>&1; java -cp target Sum 2>&1"
    assert inside(world, f"{test}; touch ~/.m2/repository/new", env={"JAVA_HOME": "/jdk"}) \
        == outside(world, test, env={"JAVA_HOME": "/jdk"}) == "/jdk\n"
    assert os.listdir(repository) == []
    assert_kept(world, ".m2/settings.xml")


def test_make_stays_parallel(world):
    has(world, "make")
    # Each of the two jobs waits for the other, so they finish only if they run at once.
    world.policy('paths.write = ["meeting"]')
    world.write("Makefile", f"""
        outer:
        \t+@{" ".join(world.launcher())} --quiet --preset make -- $(MAKE) -s both
        both: send receive
        send:
        \t@echo together > meeting
        receive:
        \t@cat meeting
    """)
    result = world.bare("sh", "-c", "mkfifo meeting && make -s -j2")
    assert (passed(result), result.stderr) == ("together\n", "")


def test_a_jobserver_in_a_fifo_under_home_is_shared(world):
    # This is what make 4.4 does, with TMPDIR under HOME.
    script = f"""mkfifo ~/jobs; exec 3<> ~/jobs; echo token >&3
        MAKEFLAGS="-j2 --jobserver-auth=fifo:$HOME/jobs" {" ".join(world.launcher())} \\
            --preset make -- timeout 60 sh -c 'exec 4<> ~/jobs; head -n1 <&4; echo back >&4'
        head -n1 <&3"""
    assert outside(world, script) == "token\nback\n"


def test_git_write(world):
    has(world, "git")
    commit = "git -c user.name=t -c user.email=t@test commit -q --allow-empty -m next"
    outside(world, f"git init -q; {commit}; git worktree add -q --detach {world.outside}/tree")
    for checkout in (world.project, world.outside / "tree"):
        # Under Landlock only the supervisor can keep a part of the project read-only.
        assert world.sh(commit, "--watch", cwd=checkout).returncode != 0
        assert outside(world, "git rev-list --count HEAD", cwd=checkout) == "1\n"
        inside(world, commit, "--watch", "--preset", "git-write", cwd=checkout)
        assert outside(world, "git rev-list --count HEAD", cwd=checkout) == "2\n"


def strictly(world, script, **options):
    """Nothing is blocked, and belljar has nothing to say."""
    result = world.run("--strict", "--quiet", "--", "sh", "-ec", script, **options)
    assert "belljar:" not in result.stderr
    return passed(result)


def test_strict_python_has_its_user_site_and_its_outputs(world):
    site = outside(world, "python3 -c 'import site; print(site.USER_SITE)'").strip()
    world.write(f"{site}/mine.py", "")
    world.write("svc/pytest.ini", "")
    world.write("svc/test_a.py", "import mine\n\ndef test_a(): pass\n")
    assert "1 passed" in strictly(world, "python3 -m pytest svc")
    assert {"__pycache__", ".pytest_cache"} < set(os.listdir(world.project / "svc"))


def test_strict_cargo_builds_in_a_sub_folder_from_nothing(world):
    has(world, "cargo", "rustc")
    world.write("crate/Cargo.toml", '[package]\nname = "sum"\nversion = "0.1.0"\n')
    world.write("crate/src/lib.rs", "#[test]\nfn adds() {}\n")
    assert "test adds ... ok" in strictly(world, "cd crate; cargo test --lib --offline")
    world.write("crate/tests/data/own/Cargo.toml", '[package]\nname = "own"\nversion = "0.1.0"\n')
    world.write("crate/tests/data/own/src/lib.rs", "")
    strictly(world, "cd crate; cargo build --offline --manifest-path tests/data/own/Cargo.toml")
    assert world.sh("mkdir target/ crate/src/target", "--strict").returncode == 123
    assert os.listdir(world.project / "crate/src") == ["lib.rs"]


def test_strict_opens_a_build_directory_but_not_a_build_among_the_sources(world):
    for name in ["CMakeLists.txt", "CMakeCache.txt", "out/debug/CMakeCache.txt"]:
        world.write(name, "")
    strictly(world, "touch out/debug/log")
    assert (world.project / "out/debug/log").exists()
    assert world.sh("touch log", "--strict").returncode == 123


def test_strict_keeps_a_version_manager_and_warm_caches_in_an_empty_home(world):
    env = install_ruby(world)
    world.write("package.json", "{}")
    world.write(world.home / ".npmrc", "secret")
    old = world.write(world.home / ".npm/old", "warm\n")
    script = "ruby -v; cat ~/.npm/old; touch ~/.npm/new; test ! -e ~/.npmrc"
    assert strictly(world, script, env=env) == "ruby 9.9\nwarm\n"
    assert old.with_name("new").exists()


def test_poetrys_environments_stay_readable(world):
    world.write("pyproject.toml", "")
    world.write(world.home / ".cache/pypoetry/virtualenvs/envs.toml", "there\n")
    script = 'cat "${XDG_CACHE_HOME:-$HOME/.cache}/pypoetry/virtualenvs/envs.toml"'
    assert inside(world, script) == strictly(world, script) == "there\n"


def test_jests_cache_outlives_the_run(world):
    jest = staged_tool(world, "js") / "node_modules/.bin/jest"
    world.write("package.json", '{"jest": {"watchman": false}}')
    world.write("a.test.js", 'test("a", () => {});\n')
    strictly(world, "node -e 1")
    assert not (world.home / ".cache/belljar").exists()
    strictly(world, str(jest))
    assert list(world.home.glob(".cache/belljar/jest/haste-map*"))
    compiled = set(world.home.glob(".cache/belljar/jest/jest-transform-cache*/*/*"))
    assert compiled and all(path.name.startswith("atest_") for path in compiled)
    strictly(world, str(jest))
    assert set(world.home.glob(".cache/belljar/jest/jest-transform-cache*/*/*")) == compiled
