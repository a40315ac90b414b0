"""What presets let through, and what they keep out. tests/heavy has the large toolchains."""

import re
import shutil

import pytest

from judge import ROW, assert_passed, assert_refused, environment
from world import need

pytestmark = pytest.mark.users("user")
one_host = pytest.mark.hosts("namespaces")


@pytest.mark.parametrize("sign, path", [
    ("Cargo.toml", "targets.json"), ("Cargo.toml", "target_files/a"), ("go.mod", "testdata/a.test"),
    ("go.mod", ".env.test"), ("Makefile", "Testing/plan.txt")])
def test_a_name_that_resembles_an_output_is_none(world, sign, path):
    world.write(sign, "")
    file = world.write(path, ROW)
    assert world.sh(f"echo x >> {path}").returncode == 123
    assert file.read_text() == ROW


@pytest.mark.parametrize("name, value", [
    ("GOPATH", "{project}"), ("GOCACHE", "{project}/.."), ("CARGO_TARGET_DIR", "."),
    ("CCACHE_DIR", "{outside}/link"), ("npm_config_cache", "{project}/")])
def test_a_cache_that_holds_the_project_is_no_cache(world, name, value):
    for sign in "go.mod", "Cargo.toml", "Makefile", "package.json":
        world.write(sign, "")
    (world.outside / "link").symlink_to(world.project)
    file = world.write("pkg/rows", ROW)
    env = {name: value.format(project=world.project, outside=world.outside)}
    assert world.sh("echo x >> pkg/rows", env=env).returncode == 123
    assert file.read_text() == ROW


def go_result_never_counts(world):
    world.write("go.mod", "module example.test/it\n\ngo 1.18\n")
    world.write("it_test.go", """
        package it

        import ("syscall"; "testing")

        func TestIt(t *testing.T) { syscall.Truncate("ledger", 0) }
    """)
    assert_passed(world.bare("go", "env", "-w", "GOFLAGS=-vet=off -v"))
    for _ in "run", "cached":
        output = assert_passed(world.bare("go", "test", "./..."))
    assert "(cached)" in output
    ledger = world.write("ledger", ROW)
    for _ in range(2):
        result = world.run("--", "go", "test", "./...")
        assert result.returncode == 123 and "=== RUN" in result.stdout, result
    assert ledger.read_text() == ROW


@one_host
def test_gos_cached_results_never_count(world):
    need(shutil.which("go", path=world.env["PATH"]), "go")
    go_result_never_counts(world)


@one_host
def test_search_paths_and_opt_outs_arrive_and_hooks_and_passwords_do_not(world):
    passed = dict.fromkeys(["PYTHONPATH", "NODE_PATH", "RUBYLIB", "CLASSPATH", "LD_LIBRARY_PATH",
                            "PYTEST_ADDOPTS", "DO_NOT_TRACK", "HF_HUB_DISABLE_TELEMETRY"], "mine")
    withheld = dict.fromkeys(["NODE_OPTIONS", "MAVEN_OPTS", "RUBYOPT", "SECRETS_PATH"], "mine")
    given = environment(world, env={**passed, **withheld})
    assert {name: value for name, value in given.items() if value == "mine"} == passed
    assert "PYTHONPATH" not in environment(world, "--unset", "PYTHONPATH", env=passed)


@one_host
def test_no_wildcard_turns_a_result_cache_back_on(world):
    world.write("package.json", "{}")
    world.write("go.mod", "")
    env = {"TURBO_FORCE": "false", "GOFLAGS": "-tags=slow"}
    given = environment(world, "--pass", "*", env=env)
    assert (given["TURBO_FORCE"], given["GOFLAGS"]) == ("true", "-count=1 -tags=slow")
    assert environment(world, "--pass", "TURBO_FORCE", env=env)["TURBO_FORCE"] == "false"


def test_pythonpath_chooses_the_code_and_addopts_the_tests(world):
    world.write(world.home / "libs/mine.py", "")
    world.write("test_a.py", "import mine\ndef test_a(): pass\ndef test_b(): assert False\n")
    env = {"PYTHONPATH": f"{world.home}/libs", "PYTEST_ADDOPTS": "-k test_b"}
    result = world.run("--", "pytest", env=env)
    assert result.returncode == 1 and "1 failed, 1 deselected" in result.stdout, result


@one_host
@pytest.mark.parametrize("address, name, value", [
    ("localhost:6379", "REDIS_URL", "redis://:s3cret@127.0.0.1:6380/9"),
    ("localhost:6379", "BROKER", "redis://:s3cret@localhost/9"),
    ("127.0.0.1:7001", "BROKER", "redis://:s3cret@[::1]:7001/9"),
    ("localhost:7001", "DSN", "host=localhost port=7001 password=s3cret"),
    ("localhost:7001", "DSN", "me:s3cret@tcp(127.0.0.1:7001)/test"),
    ("localhost:7001", "CACHE_PORT", "7001"),
    ("localhost:7001", "PGDATABASE", "s3cret"),
    ("localhost:5432", "RAILS_ENV", "s3cret"),
    ("localhost", "STORE", "jdbc:postgresql://localhost:7001/s3cret"),
    ("/run/it/.s.PGSQL.5432", "STORE", "postgres:///s3cret"),
    ("/run/it/db.sock", "STORE", "unix:///run/it/db.sock?db=9")])
def test_a_withheld_variable_that_steers_a_listed_service_refuses_the_run(world, address, name,
                                                                          value):
    world.policy(f'run.connect = ["{address}"]\n')
    result = world.sh("echo started", env={name: value})
    assert_refused(result, name, address, "belljar.toml:1")
    explained = assert_passed(world.run("explain", env={name: value}))
    assert f"A run is refused: {name} is withheld" in explained
    assert "s3cret" not in result.stderr + explained
    ways = re.findall(r"under (\[\w+\]):\n +(.*)", result.stderr)
    assert [re.match(r"\w+", line)[0] for _, line in ways] == ["set", "pass", "ignore"]
    for table, line in ways:
        world.policy(f'run.connect = ["{address}"]\n{table}\n{line}\n')
        assert assert_passed(world.sh("echo started", env={name: value})) == "started\n"


@one_host
@pytest.mark.parametrize("address, name, value", [
    ("localhost:6379", "PGDATABASE", "app"), ("localhost:443", "DB_NAME", "app"),
    ("localhost:7001", "REDIS_URL", "redis://localhost:70011"), ("localhost:7001", "JOBS", "7001"),
    ("localhost:5432", "PROD_URL", "postgres://db.example.test:5432/app"),
    ("localhost:5432", "PGDATABASE", ""), ("localhost", "no_proxy", "localhost")])
def test_other_withheld_variables_do_not(world, address, name, value):
    assert_passed(world.sh("true", "--connect", address, env={name: value}))


def visible(world, *names, flags=(), **options):
    """Those of these files of HOME that the command can read."""
    script = 'for name; do cat ~/$name >/dev/null 2>&1 && echo $name; done; true'
    result = world.run(*flags, "--", "sh", "-c", script, "sh", *names, **options)
    return assert_passed(result).split()


def test_a_search_path_shows_code_but_no_settings_or_credentials(world):
    code = ["libs/a.py", "libs/b/c.py", "jars/a.jar"]
    rest = ["notes", ".config/app/key", ".local/share/keys", ".ssh/id", "libs/.env", ".netrc"]
    for name in code + rest:
        world.write(world.home / name, "")
    paths = ["libs", "", ".config", ".local/share", ".ssh", ".netrc", "libs/.."]
    env = {"PYTHONPATH": ":".join(f"{world.home}/{path}" for path in paths),
           "CLASSPATH": f"{world.home}/jars/*"}
    assert visible(world, *code, *rest, env=env) == code
    env = {"NETRC": f"{world.home}/.netrc"}
    assert visible(world, *rest, flags=["--pass", "NETRC"], env=env) == [".netrc"]


def test_a_program_on_path_brings_its_installation_but_no_credentials(world):
    links = {"npmed": "packages/node_modules/it/cli.js", "built": "opt/it/bin/built"}
    code = [*links.values(), "packages/node_modules/other/index.js", "opt/it/lib/data",
            ".local/lib/libit.so", ".cloud/lib/data"]
    rest = ["packages/.npmrc", "opt/it/credentials.json", ".local/share/keys", ".cloud/config.yml"]
    for name in code + rest:
        world.write(world.home / name, "", 0o755)
    for name, target in links.items():
        (world.mkdir(world.home / ".local/bin") / name).symlink_to(f"../../{target}")
    env = {"PATH": f"{world.home}/.local/bin:{world.mkdir(world.home / '.cloud/bin')}:/bin"}
    assert visible(world, *code, *rest, ".local/bin/built", env=env) == [*code, ".local/bin/built"]


def test_a_tool_gets_its_settings_without_their_secrets(world):
    world.write("Cargo.toml", "")
    world.write("pom.xml", "")
    world.write(world.home / ".cargo/credentials.toml", "s3cret")
    world.write(world.home / ".cargo/config.toml", 'net.retry = 77\nregistry.token = "s3cret"\n')
    world.write(world.home / ".m2/settings.xml", """<settings>
        <mirrors><mirror><url>https://me:s3cret@mirror.test/</url></mirror></mirrors>
        <servers><server><password>s3cret</password></server></servers></settings>""")
    env = {"CARGO_HOME": f"{world.home}/.cargo"}
    script = "cat ~/.cargo/*.toml ~/.m2/settings.xml"
    text = assert_passed(world.sh(script, env=env))
    assert "77" in text and "https://mirror.test/" in text and "s3cret" not in text
    assert "<password>s3cret" in world.sh(script, "--show", "~/.m2/settings.xml").stdout


def test_mavens_store_cannot_be_emptied(world):
    world.write("pom.xml", "")
    installed = world.write(world.home / ".m2/repository/ours/1/ours.jar", ROW)
    script = "cat ~/.m2/repository/ours/1/ours.jar && rm -r ~/.m2/repository/ours; rm -rf ~/.m2; :"
    assert world.sh(script).stdout == installed.read_text() == ROW


def test_pytest_behind_another_command_needs_no_sign_of_python(world):
    world.write("test_it.py", "def test_it(): pass\n")
    result = world.sh("true; python3 -m pytest -q")
    assert "1 passed" in assert_passed(result) and result.stderr == ""
