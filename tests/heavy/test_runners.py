"""The runners that are too heavy for CI. runners.sh installs them and runs this."""

import json
import re
from xml.etree import ElementTree

import pytest

from naming import JAVA, JAVA_BLAMED, JUPITER, NAMINGS, PYTHON, RUST, Naming, blamed, check_maven
from tools import staged_tool

pytestmark = pytest.mark.users("user")


def test_gradle_fails_the_guilty_junit_tests(world):
    suite = Naming({**JAVA, "settings.gradle": "", "build.gradle": f"""
        plugins {{ id "java" }}
        dependencies {{ testImplementation files({json.dumps(JUPITER)}) }}
        test {{ useJUnitPlatform() }}
    """}, ["gradle", "--offline", "--configuration-cache", "test"], JAVA_BLAMED,
        staged=["stacks/gradle"])
    suite.install(world)
    # The second run is behind a shell, and may reuse the first one's configuration.
    for command in suite.command, ["sh", "-c", " ".join(suite.command)]:
        suite.run(world, [], command, world.project / "svc")
        xml = ElementTree.parse(world.project / "svc/build/test-results/test/TEST-shop.ItTest.xml")
        assert xml.getroot().get("failures") == "5"
        assert "belljar blocked a write" in xml.find(".//failure").get("message")


@pytest.mark.parametrize("parallel", [False, True])
def test_maven_fails_the_guilty_junit_tests(world, parallel):
    suite = check_maven(world, parallel)
    if not parallel:
        suite.check_that_it_prints_the_same(world)


def test_the_hooks_work_through_turbo(world):
    suite = NAMINGS["mocha"]
    suite.install(world)
    for folder in "monorepo", "pnpm10":
        world.env["PATH"] += f":{staged_tool(world, f'stacks/{folder}')}/node_modules/.bin"
    world.write("package.json", json.dumps({
        "name": "top", "packageManager": "pnpm@10.34.11", "scripts": {"test": "turbo run test"}}))
    world.write("svc/package.json", json.dumps({"name": "svc", "scripts": {"test": "mocha"}}))
    world.write("pnpm-workspace.yaml", 'packages: ["svc"]')
    world.write("pnpm-lock.yaml", 'lockfileVersion: "9.0"\nimporters:\n  .: {}\n  svc: {}\n')
    world.write("turbo.json", '{"tasks": {"test": {"cache": false}}, "noUpdateNotifier": true}')
    flags = ["--set", "TURBO_TELEMETRY_DISABLED=1", "--write", "**/.turbo/"]
    assert "1 failing" in suite.run(world, flags, ["pnpm", "test"], world.project).stdout


def run_newest_pytest(world, tests):
    Naming({"test_it.py": PYTHON + tests}, [], {}, staged=["stacks/pytest9"]).install(world)
    return world.report("run", "--", "python3", "-m", "pytest", "svc")


@pytest.mark.parametrize("test", [
    "def test_it(subtests): go(subtests.test)",
    "class It(unittest.TestCase):\n        def test_it(self): go(self.subTest)"])
def test_only_the_subtest_that_writes_fails(world, test):
    result, report = run_newest_pytest(world, f"""
    def go(subtest):
        write("before")
        for name in "abc":
            with subtest(name):
                name == "b" and write(name)

    {test}
    """)
    assert set(blamed(report)) == {"before", "b"}
    assert re.findall(r"(?m)^SUBFAILED\[(.)\]", result.stdout) == ["b"], result
    assert re.search(r"(?m)^FAILED svc/test_it.py::.*test_it", result.stdout), result


def test_a_child_of_the_default_fork_server_is_the_running_tests(world):
    result, report = run_newest_pytest(world, """
    import concurrent.futures, tempfile

    def work(name):
        name and write(name)
        return tempfile.gettempdir()

    def check(name):
        with concurrent.futures.ProcessPoolExecutor(1) as pool:
            assert pool.submit(work, name).result() == tempfile.gettempdir()

    def test_first(): check("")
    def test_second(): check("")
    def test_third(): check("third")
    """)
    assert blamed(report) == {"third": "svc/test_it.py::test_third"}
    assert "1 failed, 2 passed" in result.stdout, result


def test_the_newest_go(world):
    world.env["PATH"] = f"{staged_tool(world, 'stacks/go')}/bin:{world.env['PATH']}"
    NAMINGS["go"].install(world)
    NAMINGS["go"].check(world)
    for arguments in ["-C", "svc", "test"], ["test", "-C=svc"], ["test", "-C", "svc"]:
        result, report = world.report("each", "--", "go", *arguments, "-vet=off", "./b")
        assert blamed(report) == {"itself": "svc/b > TestIt"}, result
        [rerun] = re.findall("^rerun: (.*)", result.stdout, re.MULTILINE)
        assert world.bare("sh", "-c", rerun).returncode == 123


@pytest.mark.parametrize("profile", ["dev", "release"])
def test_the_newest_rust_tells_hundreds_of_like_names_apart(world, profile):
    tests = "".join(f'#[test] fn t{n}() {{ let _ = std::fs::write("STATE/t{n}", ""); }}\n'
                    for n in range(300))
    command = ["cargo", "test", "--offline", f"--profile={profile}", "--"]
    suite = Naming({**RUST, "src/lib.rs": f"mod a_long_module_name {{ {tests} }}"}, [],
                   {f"t{n}": f"it/it > a_long_module_name::t{n}" for n in range(300)},
                   staged=["stacks/rust"])
    suite.install(world)
    for threads in 2, 16, 1:
        suite.run(world, [], [*command, f"--test-threads={threads}"], world.project / "svc")
