"""For each runner, one small suite that shows the same things.

Two tests claim one file in TMPDIR, so the second fails where they share it. A third appends to
ledger.txt and swallows the error. A fourth is skipped. The rest have awkward names, and each adds a
line of its own to ran.txt.
"""

import json
import os
import shutil
from dataclasses import dataclass, field, replace

from tools import staged_tool
from world import need

AWKWARD = ["a b", "A B", "a b c", "it's \"so\"", "a.*[b](c)|$^+?", "größe ✓", "-x,y"]
CATCH2_NAMES = [*AWKWARD, "a*", "*c", "exclude:z", "#h <&> \\ ~t"]
# Debian 12 has Catch2 2, and Debian 13 has Catch2 3.
CATCH2_HEADER, *CATCH2_LIBRARIES = (
    ["catch.hpp", "-lCatch2WithMain"] if os.path.exists("/usr/include/catch2/catch.hpp")
    else ["catch_test_macros.hpp", "-lCatch2Main", "-lCatch2"])


@dataclass
class Suite:
    command: list
    files: dict
    claimers: list
    writer: str
    skipper: str
    awkward: list  # In the order of the numbers that they add to ran.txt.
    groups: int = 1
    hooked: bool = False
    place: str = ""  # What a report puts before a test's name, to tell it from another file's.
    tools: list = field(default_factory=list)
    prepare: list = field(default_factory=list)
    newer: str = ""  # A folder of the tools, whose programs come before the system's.
    launched: list = field(default_factory=list)  # The command behind a launcher, which is slow.

    def install(self, world):
        for name in self.tools:
            need(shutil.which(name, path=world.env["PATH"]), name)
        if self.newer:
            world.env["PATH"] = f"{staged_tool(world, self.newer)}/bin:{world.env['PATH']}"
        if "node" in self.tools:
            link_node_modules(world)
        for path, text in self.files.items():
            world.write(path, text.encode() if path.endswith(".bats") else text)
        if self.prepare:
            result = world.bare(*self.prepare)
            assert result.returncode == 0, result


def link_node_modules(world, folder="js"):
    world.write(".npmrc", "update-notifier=false\n")
    modules = world.mkdir("node_modules")
    for entry in (staged_tool(world, folder) / "node_modules").iterdir():
        (modules / entry.name).symlink_to(entry)


def python(runner, prefix, awkward):
    return Suite(
        ["python3", "-m", runner], {"test_it.py": """
            import contextlib, tempfile, unittest

            class It(unittest.TestCase):
                def test_claims(self): open(tempfile.gettempdir() + "/x", "x").close()
                test_claims_too = test_claims
                def test_skips(self): self.skipTest("no")

                def test_writes(self):
                    with contextlib.suppress(OSError): open("ledger.txt", "a").close()

            def noting(number):
                def test(self):
                    with open("ran.txt", "a") as ran: print(number, file=ran)
                return test

            for number, name in enumerate(%r): setattr(It, "test_" + name, noting(number))
        """ % awkward},
        [prefix + "claims", prefix + "claims_too"], prefix + "writes", prefix + "skips",
        [prefix + name for name in awkward], hooked=True)


def javascript(command, imports, prefix, ending="cjs", joint=" > "):
    awkward = ["a b", "A B", "a b", "two\nlines " + " ".join(AWKWARD)]  # Each start is slow.
    return Suite(command, {"package.json": "{}", f"test/it.test.{ending}": f"""
            {imports}
            describe("it", () => {{
              const claim = () => fs.writeFileSync(os.tmpdir() + "/x", "", {{ flag: "wx" }});
              it("claims", claim);
              it("claims too", claim);
              it("writes", () => {{ try {{ fs.appendFileSync("ledger.txt", "x"); }} catch {{}} }});
              it.skip("skips", () => {{}});
              {json.dumps(awkward)}.forEach(
                (name, number) => it(name, () => fs.appendFileSync("ran.txt", number + "\\n")));
            }});
        """}, [prefix + "claims", prefix + "claims too"], prefix + "writes", prefix + "skips",
        [prefix + name for name in awkward], hooked=True, tools=["node", "npx"],
        place=joint and f"test/it.test.{ending}{joint}")


BIN = "node_modules/.bin/"
REQUIRE = 'const fs = require("fs"), os = require("os");'
IMPORT = 'import fs from "fs"; import os from "os"; import { describe, it } from '


def compiled(source, names, *libraries):
    def note(number):
        return f'{{ std::ofstream("ran.txt", std::ios::app) << "{number}\\n"; }}'

    claim = 'fopen((getenv("TMPDIR") + std::string("/x")).c_str(), "wx")'
    text = "#include <fstream>\n" + source.replace("CLAIM", claim) + "".join(
        f"\n{name} {note(number)}" for number, name in enumerate(names))
    return {"files": {"it.cpp": text}, "tools": ["g++"],
            "prepare": ["g++", "it.cpp", "-o", "it", *libraries]}


def bats(awkward, **options):
    def noting(name, number):
        return f"@test {json.dumps(name, ensure_ascii=False)} {{ echo {number} >> ran.txt; }}\n"

    return Suite(["bats", "test"], {
        "test/it.bats": '@test "claims" { mkdir "$TMPDIR/x"; }\n'
                        '@test "claims too" { mkdir "$TMPDIR/x"; }\n'
                        '@test "writes" { echo x >> ledger.txt || true; }\n'
                        '@test "skips" { skip; }\n' + "".join(
                            noting(name, number) for number, name in enumerate(awkward)),
        "test/other.bats": noting(awkward[0], len(awkward))},
        ["claims", "claims too"], "writes", "skips", [*awkward, awkward[0]], groups=2,
        place="test/it.bats > ", **options)


SUITES = {
    "pytest": python("pytest", "test_it.py::It::test_", ["a", "ab", "größe"]),
    "unittest": python("unittest", "test_it.It.test_", AWKWARD),
    "node": javascript(["node", "--test"], IMPORT + '"node:test";', "it > ", "mjs"),
    "jest": javascript([BIN + "jest", "--testRegex=cjs$"], REQUIRE, "it › ", joint=" › "),
    "vitest": javascript([BIN + "vitest", "run"], IMPORT + '"vitest";',
                         "test/it.test.mjs > it > ", "mjs", joint=""),
    "mocha": replace(javascript([BIN + "mocha"], REQUIRE, "it "), launched=["npx", "mocha"]),
    "gtest": Suite(
        ["./it"], claimers=["It.Claims", "It.ClaimsToo"], writer="It.Writes", skipper="It.Skips",
        awkward=["It.a", "It.A", "It.ab"], **compiled("""
            #include <gtest/gtest.h>
            TEST(It, Claims) { ASSERT_TRUE(CLAIM); }
            TEST(It, ClaimsToo) { ASSERT_TRUE(CLAIM); }
            TEST(It, Writes) { fopen("ledger.txt", "a"); }
            TEST(It, Skips) { GTEST_SKIP(); }
        """, ["TEST(It, a)", "TEST(It, A)", "TEST(It, ab)"], "-lgtest", "-lgtest_main")),
    "catch2": Suite(
        ["./it"], claimers=["claims", "claims too"], writer="writes", skipper="skips",
        awkward=CATCH2_NAMES, **compiled(f"#include <catch2/{CATCH2_HEADER}>" + """
            TEST_CASE("claims") { REQUIRE(CLAIM); }
            TEST_CASE("claims too") { REQUIRE(CLAIM); }
            TEST_CASE("writes") { fopen("ledger.txt", "a"); }
            TEST_CASE("skips", "[!shouldfail]") { FAIL(); }
        """, [f"TEST_CASE({json.dumps(name, ensure_ascii=False)})" for name in CATCH2_NAMES],
            *CATCH2_LIBRARIES)),
    "ctest": Suite(["ctest", "--test-dir", "build"], {
        "CMakeLists.txt": r"""
            cmake_minimum_required(VERSION 3.25)
            project(it NONE)
            enable_testing()
            function(script name text)
              add_test(NAME "${name}" COMMAND sh -c "${text}"
                       WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}")
            endfunction()
            script(claims "mkdir $TMPDIR/x")
            script("claims too" "mkdir $TMPDIR/x")
            script(writes "echo x >> ledger.txt; true")
            script(skips "exit 9")
            set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 9)
            add_subdirectory(inner)
        """ + "".join(f'\nscript([=[{name}]=] "echo {n} >> ran.txt")'
                      for n, name in enumerate(AWKWARD)),
        "inner/CMakeLists.txt": f'script("a b" "echo {len(AWKWARD)} >> ran.txt")'},
        ["claims", "claims too"], "writes", "skips", [*AWKWARD, "a b"], groups=4 + len(AWKWARD),
        prepare=["cmake", "-S", ".", "-B", "build"]),
    "go": Suite(["go", "test", "-vet=off", "./..."], {
        "go.mod": "module it\n",
        "it_test.go": """
            package it
            import ("os"; "testing")
            func claim(t *testing.T) { if os.Mkdir(os.TempDir()+"/x", 0700) != nil { t.Fail() } }
            func note(line string) {
                ran, _ := os.OpenFile("ran.txt", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0600)
                ran.WriteString(line + "\\n")
            }
            func TestClaims(t *testing.T) { claim(t) }
            func TestClaimsToo(t *testing.T) { claim(t) }
            func TestWrites(t *testing.T) { os.WriteFile("ledger.txt", nil, 0600) }
            func TestSkips(t *testing.T) { t.Skip() }
            func TestA(t *testing.T) { t.Run("a b", func(*testing.T) { note("0") }) }
            func TestAB(t *testing.T) { print("no newline"); note("1") }
            func TestGröße(t *testing.T) { note("2") }
        """,
        "inner/it_test.go": """
            package inner
            import ("os/exec"; "testing")
            func TestA(t *testing.T) { exec.Command("sh", "-c", "echo 3 >> ../ran.txt").Run() }
        """}, ["TestClaims", "TestClaimsToo"], "TestWrites", "TestSkips",
        ["TestA", "TestAB", "TestGröße", "TestA"], groups=2, tools=["go"]),
    "cargo": Suite(["cargo", "test", "--offline"], {
        "Cargo.toml": '[package]\nname = "it"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": """
            /// ```
            /// it::note(3);
            /// ```
            pub fn note(number: u8) {
                let ran = std::fs::File::options().append(true).create(true).open("ran.txt");
                let line = format!("{number}\\n");
                std::io::Write::write_all(&mut ran.unwrap(), line.as_bytes()).unwrap();
            }
            #[cfg(test)]
            fn claim() { std::fs::create_dir(std::env::temp_dir().join("x")).unwrap() }
            /// ```
            /// it::note(4);
            /// ```
            pub fn notes() {}
            #[test] fn claims() { claim() }
            #[test] fn claims_too() { claim() }
            #[test] fn writes() { let _ = std::fs::write("ledger.txt", ""); }
            #[test] #[ignore] fn skips() {}
            #[test] fn a() { std::env::var("CARGO_MANIFEST_DIR").unwrap(); note(0) }
            #[test] fn größe() { note(1) }
        """,
        "tests/outer.rs": "#[test] fn a() { it::note(2) }"},
        ["claims", "claims_too"], "writes", "skips",
        ["a", "größe", "a", "src/lib.rs - note (line 2)", "src/lib.rs - notes (line 12)"],
        groups=4, tools=["cargo"], place="it/it > "),
    "bats": bats([*AWKWARD, "a_b"], tools=["bats"]),
    "newer-bats": bats(["a_b", AWKWARD[3]], newer="bats/node_modules/bats"),
    "rspec": Suite(["rspec", "--format", "documentation", "spec"], {"spec/it_spec.rb": f"""
            RSpec.describe "it" do
              it("claims") {{ Dir.mkdir(ENV["TMPDIR"] + "/x") }}
              it("claims too") {{ Dir.mkdir(ENV["TMPDIR"] + "/x") }}
              it("writes") {{ File.write("ledger.txt", "") rescue nil }}
              it("skips") {{ skip }}
              {json.dumps([*AWKWARD, "a b"])}.each_with_index do |name, number|
                it(name) {{ File.write("ran.txt", "#{{number}}\\n", mode: "a") }}
              end
            end
        """}, ["it claims", "it claims too"], "it writes", "it skips",
        [f"it {name}" for name in [*AWKWARD, "a b"]], tools=["rspec"],
        place="spec/it_spec.rb > "),
}
SUITES["nextest"] = replace(
    SUITES["cargo"], command=["cargo", "nextest", "run", "--offline", "--no-fail-fast"],
    awkward=["a", "größe", "a"], groups=2, newer="nextest")
