"""For each runner that belljar gained a name from, a suite in svc/ with a guilty test or two.

A test's write goes to the file in state/ that bears its name, so a report shows who got the blame.
"""

import json
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from runner_suites import link_node_modules
from tools import staged_tool
from world import need

KNOWN_MARK = "# Format 2: each line below excuses only the test that it names."
POLICY = """
    strict = true
    [paths]
    write = ["svc/target/", "svc/Cargo.lock", "svc/test-results/", "**/node_modules/.vite*/"]
"""
TIMES = (r"(?m)^plugins: .*\n|^ *(# duration_ms|duration_ms:|Time:|Start at|Duration|Finished in"
         r"|\[INFO\] (Total time|Finished at)).*| ?\(?[\d.]+ ?m?s\b\)?")


@dataclass
class Naming:
    files: dict
    command: list  # To run in svc/.
    blamed: dict  # The test that each file of state/ is charged to.
    from_top: list = field(default_factory=list)  # The same tests, started a folder higher.
    failures: str = ""  # What the runner prints if it fails the guilty tests, and no others.
    tools: list = field(default_factory=list)
    staged: list = field(default_factory=list)  # Folders of the tools to put on PATH.
    modules: str = ""  # The folder of the tools that has its node_modules.

    def install(self, world):
        for folder in self.staged:
            world.env["PATH"] = f"{staged_tool(world, folder)}/bin:{world.env['PATH']}"
        for name in self.tools:
            need(shutil.which(name, path=world.env["PATH"]), name)
        if self.modules:
            link_node_modules(world, self.modules)
            world.mkdir("svc/node_modules")
            world.write("svc/.npmrc", "update-notifier=false\n")
            world.env["PATH"] += f":{world.project}/node_modules/.bin"
        state = world.mkdir("state")
        world.policy(POLICY)
        for path, text in self.files.items():
            world.write(f"svc/{path}", text.replace("STATE/", f"{state}/"))

    def check(self, world, *flags):
        result = self.run(world, flags, self.command, world.project / "svc")
        output = result.stdout + result.stderr
        assert re.search(self.failures, output) and "belljar.Hooks]" not in output, output
        assert ("belljar blocked a write" in output) == bool(self.failures), output
        if self.from_top:
            # The other backend.
            world.host, world.backend = "docker", "landlock"
            self.run(world, flags, self.from_top, world.project)
        return result

    def check_that_it_prints_the_same(self, world):
        """With state/ writable the suite is sound. Only times, and pytest's plugins, may differ."""
        flags = ["--write", "../state/", "--set", "NO_COLOR=1", "--", *self.command]
        runs = [world.run(*more, *flags, cwd=world.project / "svc")
                for more in ([], ["--runner", "none"])]
        on, off = ([re.sub(TIMES, "", text) for text in (run.stdout, run.stderr)] for run in runs)
        assert on == off and any(on) and [run.returncode for run in runs] == [0, 0], runs

    def run(self, world, flags, command, directory):
        result, report = world.report("run", *flags, "--", *command, cwd=directory)
        assert (result.returncode, blamed(report)) == (123, self.blamed), result
        assert not list((world.project / "state").iterdir())
        return result


def blamed(report):
    pairs = {(Path(entry["path"]).name, entry["test"]) for entry in report["blocked"]
             if entry["ledger"]}
    assert len(dict(pairs)) == len(pairs), pairs
    return dict(pairs)


def follow_advice(world, result):
    """Pastes each line that belljar offers for naming a test. Pairs it with what it gave."""
    lines = re.findall(r"(?m)^ +\S*belljar ((?:each|run) .*)", result.stderr)
    return [(line, world.bare(*world.launcher()[:-1], "sh", "-c", f"belljar {line}",
                              cwd=world.project / "svc")) for line in lines]


# The kernel keeps 15 bytes of a thread's name, so these all have the same.
RUST = {"Cargo.toml": '[package]\nname = "it"\nversion = "0.1.0"\nedition = "2021"\n'
                      "[lib]\ndoctest = false\n",
        "src/lib.rs": """
    #[cfg(test)]
    mod a_long_module_name {
        use std::{process::Command, thread};
        fn write(name: &str) { let _ = std::fs::write(format!("STATE/{name}"), ""); }
        #[test] fn a_before() {}
        #[test] fn child() { Command::new("sh").args(["-c", ": >STATE/child"]).output().unwrap(); }
        #[test] fn itself() { write("itself") }
        #[test] fn itself_not() { thread::sleep(std::time::Duration::from_millis(50)) }
        #[test] fn later() { write("later") }
        #[test] fn pool() {
            let worker = thread::Builder::new().name("worker".into());
            worker.spawn(|| write("pool")).unwrap().join().unwrap();
        }
    }
"""}
RUST_BLAMED = {name: f"it/it > a_long_module_name::{name}"
               for name in ("child", "itself", "later", "pool")}

GO_TEST = """
    package %s
    import ("os"; "os/exec"; "testing")
    func TestIt(t *testing.T) { os.Chdir("/"); os.Getpid(); exec.Command("true").Run(); %s }
"""

BATS = Naming({"test/it.bats": """
    setup_file() { : >STATE/set-up || true; }
    @test "innocent" { true; }
    @test "it's \\"so\\", a_b größe" { : >STATE/itself || true; }
    @test "child" { env -i sh -c ': >STATE/child' || true; }
"""}, ["bats", "test"], {
    "set-up": "(svc/test/it.bats, outside any test)", "child": "svc/test/it.bats > child",
    "itself": "svc/test/it.bats > it's \"so\", a_b größe"}, ["bats", "svc/test/it.bats"])

JAVASCRIPT = """
    const write = (name) => { try { fs.appendFileSync("STATE/" + name, "x"); } catch {} };
    describe("suite", () => {
      SET_UP(() => write("set-up"));
      it("innocent", () => {});
      it("itself", () => write("itself"));
    });
"""
REQUIRE = 'const fs = require("fs");'


def javascript(start, command, from_top, name, failures, file="test/it.test.cjs", **options):
    set_up = "before" if "mocha" in command or "node" in command else "beforeAll"
    return Naming(
        {file: start + JAVASCRIPT.replace("SET_UP", set_up), "package.json": "{}"}, command,
        {"set-up": f"(svc/{file}, outside any test)", "itself": f"svc/{file}{name}"},
        from_top, failures, **{"tools": ["node"], "modules": "js", **options})


NODE_TEST = REQUIRE + 'const { describe, it, before } = require("node:test");'
VITEST = 'import fs from "fs"; import { describe, it, beforeAll } from "vitest";'
JEST = ["jest", "--config", json.dumps({"testRegex": "it.test.cjs$", "transform": {}})]

PYTHON = """
    import contextlib, unittest

    def write(name):
        with contextlib.suppress(OSError): open("STATE/" + name, "a").close()
"""

JAVA = {"src/test/java/shop/ItTest.java": """
    package shop;
    import java.io.*;
    import java.util.List;
    import org.junit.jupiter.api.*;
    import org.junit.jupiter.params.ParameterizedTest;
    import org.junit.jupiter.params.provider.ValueSource;

    class ItTest {
        static void write(String name) {
            try { new FileWriter("STATE/" + name, true).close(); } catch (IOException error) {}
        }
        @BeforeAll static void setUp() { write("set-up"); }
        @Test void innocent() {}
        @Test void itself() { write("itself"); }
        @Test void skips() { Assumptions.assumeTrue(false); }
        @Test void child() throws Exception {
            new ProcessBuilder("sh", "-c", ": >STATE/child").start().waitFor();
        }
        @Test void thread() throws Exception {
            Thread thread = new Thread(() -> write("thread"));
            thread.start();
            thread.join();
        }
        @ParameterizedTest @ValueSource(ints = {7, 8})
        void turns(int number) { if (number == 8) write("turns"); }
        @TestFactory List<DynamicTest> factory() {
            return List.of(DynamicTest.dynamicTest("a", () -> write("factory")),
                           DynamicTest.dynamicTest("b", () -> {}));
        }
    }
"""}
JAVA_BLAMED = {"set-up": "(set-up of shop.ItTest)", "turns": "shop.ItTest#turns[2]", **{
    name: f"shop.ItTest#{name}" for name in ("itself", "child", "thread", "factory")}}

MAVEN_REPOSITORY = Path("/usr/share/maven-repo")
JUPITER = [f"/usr/share/java/{name}.jar" for name in (
    "junit-jupiter-api", "junit-jupiter-params", "junit-jupiter-engine", "junit-platform-commons",
    "junit-platform-engine", "junit-platform-launcher", "opentest4j", "apiguardian-api",
    "univocity-parsers")]

NAMINGS = {
    "pytest": Naming({"pytest.ini": "", "tests/conftest.py": PYTHON + """
    import pytest

    @pytest.fixture(scope="session", autouse=True)
    def db():
        write("set-up")
        yield
        write("teardown")
    """, "tests/test_it.py": PYTHON + """
    def test_innocent(): pass
    def test_itself(): write("itself")
    """}, ["python3", "-m", "pytest"], {
        "itself": "svc/tests/test_it.py::test_itself",
        **dict.fromkeys(["set-up", "teardown"], "(fixture db of svc/tests/conftest.py)")},
        ["python3", "-m", "pytest", "--rootdir=svc/tests", "-k", "itself"], "FAILED .*itself"),
    "unittest": Naming({"tests/__init__.py": "", "tests/test_it.py": PYTHON + """
    def setUpModule(): write("module")
    def tearDownModule(): write("module-end")

    class It(unittest.TestCase):
        setUpClass = classmethod(lambda _: write("class"))
        tearDownClass = classmethod(lambda _: write("class-end"))
        def test_innocent(self): pass
        def test_itself(self): write("itself")
    """}, ["python3", "-m", "unittest"], {
        "itself": "svc.tests.test_it.It.test_itself",
        **dict.fromkeys(["module", "module-end"], "(set-up of svc.tests.test_it)"),
        **dict.fromkeys(["class", "class-end"], "(set-up of svc.tests.test_it.It)")},
        ["python3", "-m", "unittest", "discover", "-s", "svc/tests"], r"\(failures=1\)"),
    "node": javascript(NODE_TEST, ["node", "--test"], ["node", "--test", "svc/test/it.test.cjs"],
                       " > suite > itself", "fail 1"),
    "node-24": javascript(NODE_TEST, ["node", "--test", "--test-isolation=none"],
                          ["node", "--test", "svc/test/it.test.cjs"], " > suite > itself", "fail 1",
                          staged=["node-24"]),
    "jest": javascript(REQUIRE, JEST, JEST, " › suite › itself", "1 failed, 1 passed"),
    "mocha": javascript(REQUIRE, ["mocha"], ["mocha", "svc/test"], " > suite itself", "1 failing"),
    "vitest-5": javascript(VITEST, ["vitest", "run"], ["vitest", "run"],
                           " > suite > itself", r"1 failed \| 1 passed", "test/it.test.mjs",
                           staged=["node-24"], modules="vitest-5"),
    "playwright": javascript(
        REQUIRE + 'const it = require("@playwright/test").test, { describe, beforeAll } = it;',
        ["playwright", "test"],
        ["playwright", "test", "-c", "svc/test", "--output=svc/test-results"],
        " › suite › itself", r"(?s)1 failed.* 1 passed", modules="playwright"),
    "go": Naming({
        "go.mod": "module it\n", "a/it_test.go": GO_TEST % ("a", ""),
        "b/it_test.go": GO_TEST % ("b", 'os.WriteFile("STATE/itself", nil, 0600)'),
        "c/it_test.go": GO_TEST % ("c", 'exec.Command("sh", "-c", ": >STATE/child").Run()')},
        ["go", "test", "-vet=off", "-count=1", "./..."],
        {"itself": "(package svc/b)", "child": "(package svc/c)"},
        ["sh", "-c", "cd svc/b && go test -vet=off -count=1 . ../c"], tools=["go"]),
    "cargo": Naming(RUST, ["cargo", "test", "--offline", "--", "--test-threads=2"],
                    {**RUST_BLAMED, "pool": "(a test of it/it)"},
                    ["cargo", "test", "--offline", "--manifest-path=svc/Cargo.toml", "--",
                     "--test-threads=8"], tools=["cargo"]),
    "nextest": Naming(RUST, ["cargo", "nextest", "run", "--offline"], RUST_BLAMED,
                      ["cargo", "nextest", "run", "--offline", "--manifest-path=svc/Cargo.toml"],
                      tools=["cargo"], staged=["nextest"]),
    "bats": BATS,
    "newer-bats": Naming(BATS.files, BATS.command, BATS.blamed, BATS.from_top,
                         staged=["bats/node_modules/bats"]),
    "rspec": Naming({"spec/it_spec.rb": """
        def write(name) = (File.write("STATE/#{name}", "") rescue nil)
        RSpec.describe "it" do
          before(:context) { write("set-up") }
          it("is innocent") { expect(`env`).not_to match(/SPEC_OPTS|BELLJAR_PROJECT/) }
          it("itself") { write("itself") }
          it("child") { system(": >STATE/child") }
          it("pending") { pending; write("pending"); raise }
          it { write("nameless") }
        end
    """}, ["rspec"], {
        "set-up": "(svc/spec/it_spec.rb, outside any test)",
        "nameless": "svc/spec/it_spec.rb > it [1:5]",
        **{name: f"svc/spec/it_spec.rb > it {name}" for name in ("itself", "child", "pending")}},
        ["rspec", "svc/spec"], "5 examples, 4 failures\n", tools=["rspec"]),
}


def check_maven(world, parallel):
    surefire = MAVEN_REPOSITORY / "org/apache/maven/plugins/maven-surefire-plugin"
    need(surefire.exists(), "Surefire")
    version = max(path.name for path in surefire.iterdir())
    needs = "".join(f"<dependency><groupId>org.junit.jupiter</groupId><version>debian</version>"
                    f"<artifactId>junit-jupiter-{name}</artifactId></dependency>"
                    for name in ("engine", "params"))
    expected = dict(JAVA_BLAMED)
    if parallel:
        # Nothing tells which test started a thread.
        expected["thread"] = "(tests of svc that run at the same time)"
    # Nothing may be downloaded, so just Debian's Surefire runs, on classes compiled here.
    suite = Naming(
        {**JAVA, "target/test-classes/junit-platform.properties":
         f"junit.jupiter.execution.parallel.enabled={str(parallel).lower()}\n"
         "junit.jupiter.execution.parallel.mode.default=concurrent\n",
         "pom.xml": "<project><modelVersion>4.0.0</modelVersion><groupId>it</groupId><artifactId>it"
                    f"</artifactId><version>1</version><dependencies>{needs}</dependencies>"
                    "</project>"},
        ["mvn", f"org.apache.maven.plugins:maven-surefire-plugin:{version}:test", "--batch-mode",
         "--offline", f"-Dmaven.repo.local={MAVEN_REPOSITORY}"], expected, failures="Errors: 0",
        tools=["mvn"])
    suite.install(world)
    assert world.bare("javac", "-cp", ":".join(JUPITER), "-d", "svc/target/test-classes",
                      *(f"svc/{path}" for path in JAVA)).returncode == 0
    result = suite.check(world)
    [xml] = world.project.glob("svc/target/surefire-reports/*.xml")
    failed = {re.match(r"\w+", case.get("name"))[0]
              for case in ElementTree.parse(xml).iter("testcase")
              if case.find("failure") is not None}
    assert failed == {name for name, test in expected.items() if "#" in test}
    advised = follow_advice(world, result)
    assert [JAVA_BLAMED["thread"] in again.stderr for _, again in advised] == [True] * parallel
    return suite
