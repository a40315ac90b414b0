"""The presets with toolchains that are too heavy for CI. stacks.sh installs them and runs this."""

import glob
import json
import os
import shutil
from pathlib import Path

import pytest

from judge import ROW, assert_passed, assert_refused, mounted
from test_presets import go_result_never_counts
from test_recipes import recipe
from tools import staged_tool
from world import wait_for

pytestmark = pytest.mark.users("user")


def use(world, name, programs="bin"):
    folder = staged_tool(world, f"stacks/{name}")
    world.env["PATH"] = f"{folder / programs}:{world.env['PATH']}"
    return folder


def outside(world, script, **options):
    return assert_passed(world.bare("sh", "-ec", script, **options))


def quietly(world, script, **options):
    """The script passes inside, and belljar has nothing to say."""
    result = world.sh(script, **options)
    assert result.returncode == 0 and "belljar:" not in result.stderr, result.stdout + result.stderr
    return result.stdout


def assert_no_result_counts(world, script):
    """The suite swallows a failed write to `ledger`. It passes outside, so that is cached."""
    outside(world, script)
    assert (world.project / "ledger").read_text() == "fake"
    ledger = world.write("ledger", ROW)
    for flags in [], [], ["--network", "host"]:
        result, report = world.report("run", *flags, "--", "sh", "-c", script)
        assert result.returncode == 123, result.stdout + result.stderr
        assert {entry["path"] for entry in report["blocked"] if entry["ledger"]} == {str(ledger)}
    assert ledger.read_text() == ROW


@pytest.fixture
def account(world):
    """Java finds HOME in the password file."""
    passwd = world.write(world.outside / "passwd",
                         f"root:x:0:0::/root:/bin/sh\nme:x:{world.uid}:0::{world.home}:/bin/sh\n")
    with mounted("/etc/passwd", "--bind", passwd):
        yield


def write_junit_test(world, path):
    world.write("src/test/java/ItTest.java", f"""
        public class ItTest {{
            @org.junit.Test public void it() {{
                try (var file = new java.io.FileWriter("{path}")) {{ file.write("fake"); }}
                catch (java.io.IOException error) {{}}
            }}
        }}""")


def make_gradle_project(world, written):
    use(world, "gradle")
    world.write("settings.gradle", "")
    world.write("build.gradle", """
        plugins { id "java" }
        dependencies {
            testImplementation files("/usr/share/java/junit4.jar", "/usr/share/java/hamcrest.jar")
        }
        println "token: ${findProperty('token')}"
        """)
    write_junit_test(world, written)


def test_gradle_runs_the_tests_inside_and_leaves_the_daemon_in_peace(world, account):
    make_gradle_project(world, "ledger")
    world.write(world.home / ".gradle/gradle.properties", "org.gradle.caching=true\ntoken=s3cret\n")
    try:
        assert_no_result_counts(world, "gradle --offline cleanTest test")
        write_junit_test(world, "build/sound")
        assert "token: s3cret" in outside(world, "gradle --offline test")
        output = quietly(world, "gradle --offline --configuration-cache test")
        assert "token: null" in output
        assert ":compileTestJava UP-TO-DATE" in output and "> Task :test\n" in output
        world.policy('strict = false\n[paths]\nprotect = ["build/sound"]\n')
        assert world.run("--", "gradle", "--offline", "test").returncode == 123
        status = outside(world, "gradle --status")
        assert status.count("IDLE") == 1 and "STOPPED" not in status
    finally:
        world.bare("gradle", "--stop")


def test_gradle_runs_the_tests_again_in_a_home_that_the_command_names(world, account):
    make_gradle_project(world, "ledger")
    command = ["gradle", "--offline", "--no-daemon", "-g", ".gradle/home", "test"]
    assert_passed(world.bare(*command))
    assert world.run("--", *command).returncode == 123


def test_maven_knows_its_mirror_and_keeps_its_store(world, account):
    settings = """
        <settings>
          <servers><server><id>ours</id><password>s3cret</password></server></servers>
          <mirrors><mirror>
            <id>ours</id><mirrorOf>*</mirrorOf><url>file://{}</url>
          </mirror></mirrors>
        </settings>"""
    mirror = world.outside / "mirror"
    pom = """<project><modelVersion>4.0.0</modelVersion>{}<groupId>it</groupId>
        <artifactId>{}</artifactId><version>1</version><packaging>pom</packaging></project>"""
    world.write(mirror / "it/parent/1/parent-1.pom", pom.format("", "parent"))
    world.write(world.home / ".m2/settings.xml", settings.format(mirror))
    parent = "<parent><groupId>it</groupId><artifactId>parent</artifactId><version>1</version>"
    world.write("pom.xml", pom.format(parent + "</parent>", "child"))
    outside(world, "mvn --batch-mode validate")
    shutil.rmtree(mirror)
    output = quietly(world, "mvn --batch-mode --offline validate && cat ~/.m2/settings.xml")
    assert "BUILD SUCCESS" in output and "s3cret" not in output
    world.sh("rm -rf ~/.m2/repository/* ~/.m2")
    assert (world.home / ".m2/repository/it/parent/1/parent-1.pom").exists()


def make_monorepo(world, test):
    modules = use(world, "monorepo", "node_modules/.bin") / "node_modules"
    use(world, "node")
    outside(world, "git init -q")
    (world.project / "node_modules").mkdir()
    for entry in modules.iterdir():
        (world.project / "node_modules" / entry.name).symlink_to(entry)
    world.own(world.project / "node_modules")
    world.write(".gitignore", "ledger\nnode_modules\nlib\n.turbo\n.nx\n")
    world.write("package.json", json.dumps(
        {"name": "top", "packageManager": "npm@11.0.0", "workspaces": ["packages/*"]}))
    world.write("package-lock.json", '{"lockfileVersion": 3, "packages": {}}')
    world.write("packages/a/package.json", json.dumps({"name": "a", "scripts": {
        "build": "rm -rf lib; mkdir lib; touch lib/a.js", "test": test}}))


SWALLOWS = "printf fake > ../../ledger || true"


def test_turbo_reruns_tests_and_builds(world):
    make_monorepo(world, SWALLOWS)
    world.write("turbo.json", """{"tasks": { // A comment.
        "build": {"outputs": ["lib/**", "!lib/cache/**"]}, "test": {"dependsOn": ["build"]}}}""")
    assert_no_result_counts(world, "turbo run test")
    assert "1 successful" in quietly(world, "turbo run build")


def test_nx_reruns_tests_and_builds(world):
    make_monorepo(world, SWALLOWS)
    world.write("nx.json", json.dumps({"analytics": False, "targetDefaults": {
        "build": {"outputs": ["{projectRoot}/lib"], "cache": True},
        "test": {"dependsOn": ["build"], "cache": True}}}))
    try:
        assert_no_result_counts(world, "nx run-many -t test")
        assert "Successfully ran" in quietly(world, "nx run-many -t build")
    finally:
        world.bare("nx", "daemon", "--stop")


def test_vitest_5_starts_cold_and_updates_snapshots_when_the_preset_is_named(world):
    make_monorepo(world, "")
    test = world.write("a.test.js", 'import {test, expect} from "vitest"; test("a", () => {});')
    assert "1 passed" in quietly(world, "vitest run --reporter=default --reporter=junit")
    world.write(test, """import {test, expect} from "vitest";
        test("a", () => { expect(1).toMatchSnapshot(); expect(2).toMatchInlineSnapshot(); });""")
    outside(world, "git add a.test.js")
    assert world.sh("vitest run -u").returncode == 123
    assert_passed(world.sh("vitest run -u", "--preset", "snapshots"))
    assert "`2`" in test.read_text() and (world.project / "__snapshots__/a.test.js.snap").exists()


def test_pnpm_starts_from_under_local(world):
    use(world, "node")
    local = world.mkdir(world.home / ".local/lib")
    shutil.copytree(staged_tool(world, "stacks/pnpm") / "node_modules", local / "node_modules",
                    symlinks=True)
    target = os.readlink(local / "node_modules/.bin/pnpm").replace("..", "../lib/node_modules", 1)
    (world.mkdir(world.home / ".local/bin") / "pnpm").symlink_to(target)
    world.env["PATH"] = f"{world.home}/.local/bin:{world.env['PATH']}"
    world.write("package.json", '{"name": "it", "scripts": {"test": "echo tested"}}')
    outside(world, "pnpm install --offline")
    assert "tested\n" in quietly(world, "pnpm test")


def test_cargo_with_its_home_elsewhere(world):
    use(world, "rust")
    env = {"CARGO_HOME": str(world.mkdir(world.outside / "cargo"))}
    world.write("Cargo.toml", '[package]\nname = "sum"\nversion = "0.1.0"\nedition = "2024"\n')
    world.write("src/lib.rs", "#[test]\nfn adds() {}\n")
    for _ in "cold", "warm":
        assert "test adds ... ok" in quietly(world, "cargo test --lib --offline", env=env)


def test_sccache_compiles_inside_and_stays_warm(world):
    use(world, "tools")
    world.write("Makefile", "")
    world.write("a.c", "int a;\n")
    outside(world, "sccache --start-server", env={"SCCACHE_IDLE_TIMEOUT": "120"})
    try:
        script = """mkdir -p build; sccache cc -c a.c -o build/a.o
                    sccache --show-stats --stats-format json
                    sccache --stop-server >/dev/null"""
        hits = [json.loads(quietly(world, script))["stats"]["cache_hits"]["counts"]
                for _ in range(2)]
        assert hits == [{}, {"C/C++": 1}]
        theirs = json.loads(outside(world, "sccache --show-stats --stats-format json"))
        assert theirs["stats"]["compile_requests"] == 0
    finally:
        world.bare("sccache", "--stop-server")


def test_the_newest_go(world):
    use(world, "go")
    world.env["CGO_ENABLED"] = "0"
    world.policy('[env]\npass = ["CGO_ENABLED"]\n')
    go_result_never_counts(world)
    assert quietly(world, "go telemetry") == "off\n"


def test_pytest_9_with_only_pytest_toml(world):
    use(world, "pytest9")
    world.write("pytest.toml", "[pytest]\n")
    world.write("test_a.py", "def test_a(): pass\n")
    assert "1 passed" in quietly(world, "python -m pytest")


def test_mises_shims_pick_the_version_and_add_no_secret(world):
    use(world, "tools")
    data = world.home / ".local/share/mise"
    world.write(data / "installs/node/9.9.9/bin/node", '#!/bin/sh\necho "9 $TOKEN $KEY"\n', 0o755)
    world.write(world.home / ".config/mise/config.toml",
                '[tools]\nnode = "9.9.9"\n[env]\nTOKEN = "s3cret"\n')
    outside(world, "mise reshim")
    world.env["PATH"] = f"{data}/shims:{world.env['PATH']}"
    assert outside(world, "node") == "9 s3cret \n"
    assert quietly(world, "node") == "9  \n"
    world.write(".env", "KEY=hush\n")
    world.write("mise.toml", '[env]\n_.file = ".env"\n')
    assert outside(world, "mise trust -q; node") == "9 s3cret hush\n"
    assert quietly(world, "node") == "9  \n"
    assert "s3cret" not in quietly(world, "cat ~/.config/mise/config.toml")


def test_dotnet_builds_and_runs(world):
    world.env["DOTNET_ROOT"] = str(use(world, "dotnet", "lib/dotnet") / "lib/dotnet")
    world.env["DOTNET_SYSTEM_GLOBALIZATION_INVARIANT"] = "1"
    world.write("app/app.csproj", """
        <Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>
          <OutputType>Exe</OutputType><TargetFramework>net10.0</TargetFramework>
          <UseAppHost>false</UseAppHost>
        </PropertyGroup></Project>""")
    world.write("app/Program.cs", """
        using static System.Environment;
        System.Console.WriteLine(GetFolderPath(SpecialFolder.ApplicationData)
            .Replace(GetEnvironmentVariable("HOME"), "~"));""")
    for _ in "cold", "warm":
        assert quietly(world, "cd app; dotnet run") == "~/.config\n"


def start(world, command, ready):
    world.spawn("sh", "-c", f"exec {command} >/dev/null 2>&1", cwd=world.outside)
    wait_for(lambda: world.bare("sh", "-c", ready).returncode == 0, command)


def test_redis_is_not_flushed_by_a_fallback(world):
    start(world, "redis-server --bind 127.0.0.1 --save ''", "redis-cli set real 1")
    flush = 'redis-cli -u "${REDIS_URL:-redis://127.0.0.1}" flushdb'
    env = {"REDIS_URL": "redis://127.0.0.1:6379/9"}
    assert_refused(world.sh(flush, "--connect", "localhost:6379", env=env), "REDIS_URL")
    own = """sh -c 'redis-cli -s "${REDIS_URL#unix://}" flushdb'"""
    world.write("test.sh", recipe("#!/bin/sh\n# Redis").replace("pytest", own))
    assert quietly(world, "sh test.sh", env=env).endswith("OK\n")
    assert outside(world, "redis-cli get real") == "1\n"


def test_the_recipe_keeps_a_test_out_of_the_other_database(world):
    programs = Path(max(glob.glob("/usr/lib/postgresql/*/bin")))
    world.env["PATH"] += f":{programs}"
    data = world.outside / "data"
    outside(world, f"initdb --auth-host=scram-sha-256 --auth-local=peer --no-sync {data}")
    admin = f"psql -h {world.outside} -v ON_ERROR_STOP=1 -At"
    start(world, f"postgres -D {data} -k {world.outside} -h 127.0.0.1",
          f"{admin} -c 'CREATE DATABASE app' postgres")
    try:
        outside(world, f"{admin} -c 'CREATE TABLE rows AS SELECT 1' app")
        outside(world, f"{admin} postgres", input=recipe("CREATE ROLE"))
        env = {"PGDATABASE": "app", "DATABASE_URL": "postgres://localhost/app"}
        assert_refused(world.sh("true", "--connect", "localhost:5432", env=env), *env)
        world.policy(recipe("[env.set]\nDATABASE_URL"))
        ask = "psql -wAt -c 'SELECT current_database()'"
        assert quietly(world, f'{ask}; {ask} "$DATABASE_URL"', env=env) == "app_test\n" * 2
        for flags in "", "-U nobody":
            result = world.sh(f"psql -w {flags} -c 'TRUNCATE rows' app", env=env)
            assert result.returncode == 2 and "FATAL" in result.stderr
        assert outside(world, f"{admin} -c 'TABLE rows' app") == "1\n"
    finally:
        world.bare("pg_ctl", "-D", data, "-m", "immediate", "stop")
