"""The hooks for runners that start a process for each test: CTest, and go test."""

import re
import shutil

import pytest

from tools import staged_tool
from world import SOURCE, need

pytestmark = pytest.mark.users("user")

PROJECT = r"""
    cmake_minimum_required(VERSION 3.25)
    project(sample NONE)
    enable_testing()
    add_test(NAME early COMMAND sh -c "test -z \"$LEAK\"")
    include(Belljar.cmake)
    belljar_sandbox_tests(OPTIONS --set "WORD=it's so" EXCLUDE "^outside$")
    add_subdirectory(inner)

    set(write "echo x >> '${CMAKE_SOURCE_DIR}/ledger.txt'")
    function(script name text)
      add_test(NAME ${name} COMMAND sh -c "${text}")
      if(ARGN)
        set_tests_properties(${name} PROPERTIES ${ARGN})
      endif()
    endfunction()
    script(outside "test -n \"$LEAK\"")
    script(claims "mkdir $TMPDIR/x && touch built")
    script(claims_too "mkdir $TMPDIR/x")
    script(will_fail "exit 123" WILL_FAIL TRUE)
    script(skips "exit 125" SKIP_RETURN_CODE 125)
    script(matches "echo good; false" PASS_REGULAR_EXPRESSION "^good\n$")
    script(crashes "kill -SEGV $$" WILL_FAIL TRUE)
    script(writes "${write}; true")
    script(writes_will_fail "${write}; false" WILL_FAIL TRUE)
    script(writes_skips "${write}; exit 123" SKIP_RETURN_CODE 123)
    script(writes_matches "${write}; echo good" PASS_REGULAR_EXPRESSION good)
    add_test(NAME missing COMMAND no-such-program)
    set_tests_properties(missing PROPERTIES WILL_FAIL TRUE)

    add_test(NAME arguments COMMAND sh -c [[test "$#$1$2$WORD" = "2a;b \"it's so"]] - "a;b \"" "")
    add_test(NAME variables COMMAND sh -c [[test "$A,$B,$C" = "1,two words,3"]])
    set_tests_properties(variables PROPERTIES
      ENVIRONMENT "A=1;B=two words" ENVIRONMENT_MODIFICATION "C=set:3")
    file(COPY local DESTINATION .)
    add_test(old_style local)
"""

INNER = """
    add_executable(kinds IMPORTED)
    set_target_properties(kinds PROPERTIES IMPORTED_LOCATION "${KINDS}")
    include(GoogleTest)
    gtest_discover_tests(kinds DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 100 TEST_FILTER Plain.*)
"""


def ctest(world, directory, *arguments):
    host = world.launcher()[:-1]
    result = world.bare(*host, "ctest", *arguments, cwd=directory,
                        env={"LEAK": "1", "TMPDIR": str(world.outside)})
    return dict(re.findall(r"Test +#\d+: (\S+) \.+[ *]*(\w+)", result.stdout))


def test_ctest_gives_each_test_a_sandbox_and_excuses_no_ledger_write(world):
    ledger = world.write("ledger.txt", "real")
    policy = world.policy('[paths]\nprotect = ["ledger.txt"]')
    world.write("Belljar.cmake", (SOURCE / "packaging/cmake/Belljar.cmake").read_bytes())
    world.write("CMakeLists.txt", PROJECT)
    world.write("inner/CMakeLists.txt", INNER)
    world.write("local", "#!/bin/sh\n", mode=0o755)
    build = world.root / "the build"
    configured = world.bare("cmake", "-S", ".", "-B", build, f"-DKINDS={world.bin}/kinds_gtest")
    assert (configured.returncode, configured.stderr) == (0, "")

    discovered = {"Plain.Claims": "Passed", "Plain.ClaimsToo": "Passed", "Plain.Skips": "Skipped",
                  "Plain.Waits": "Not"}
    passed = "early outside claims claims_too will_fail matches arguments variables old_style"
    aborted = "writes writes_will_fail writes_skips writes_matches missing"
    assert ctest(world, build, "-j2") == {
        **dict.fromkeys(passed.split(), "Passed"), **dict.fromkeys(aborted.split(), "Subprocess"),
        "skips": "Skipped", "crashes": "Exception", **discovered}
    assert ctest(world, build / "inner") == discovered
    assert ledger.read_text() == "real"

    policy.write_text("no_such_key = 1")
    assert ctest(world, build, "-R", "^(will_fail|skips)$") == {
        "will_fail": "Subprocess", "skips": "Subprocess"}


@pytest.mark.hosts("namespaces")
def test_go_test_exec_gives_each_package_a_sandbox(world):
    need(shutil.which("go", path=world.env["PATH"]), "go")
    ledger = world.write("ledger.txt", "real")
    world.policy('[paths]\nprotect = ["ledger.txt"]')
    world.write("go.mod", "module sample\n")
    claims = 'if os.Mkdir(os.TempDir()+"/x", 0700) != nil { t.Fail() }'
    writes = 'os.WriteFile("../ledger.txt", nil, 0600)'
    for name, body in ("a", claims), ("b", claims), ("c", writes):
        world.write(f"{name}/it_test.go", f"""
            package {name}
            import ("os"; "testing")
            func TestIt(t *testing.T) {{ {body} }}
        """)
    result = world.bare("go", "test", "-vet=off", "-exec", "belljar --", "./...")
    assert re.findall(r"^(ok|FAIL)\s+sample/(.)", result.stdout, re.MULTILINE) == [
        ("ok", "a"), ("ok", "b"), ("FAIL", "c")], result.stdout + result.stderr
    assert "ledger.txt" in result.stdout and ledger.read_text() == "real"


def test_the_newest_cmake_sandboxes_the_tests_that_ctest_discovers(world):
    world.env["PATH"] = f"{staged_tool(world, 'cmake')}/bin:{world.env['PATH']}"
    ledger = world.write("ledger.txt", "real")
    world.policy('[paths]\nprotect = ["ledger.txt"]')
    world.write("Belljar.cmake", (SOURCE / "packaging/cmake/Belljar.cmake").read_bytes())
    world.write("driver.sh", """
        case $1 in
        list) printf '%s\\n' writes $ALSO ;;
        writes) echo x >> "${0%/*}/ledger.txt"; true ;;
        variables) test "$OWN,$LEAK" = variables, ;;
        esac
    """)
    world.write("CMakeLists.txt", r"""
        cmake_minimum_required(VERSION 4.4)
        project(sample NONE)
        enable_testing()
        include(Belljar.cmake)
        belljar_sandbox_tests()
        discover_tests(COMMAND sh "${CMAKE_SOURCE_DIR}/driver.sh" DISCOVERY_ARGS list
          DISCOVERY_PROPERTIES ENVIRONMENT ALSO=variables DISCOVERY_MATCH "^(.+)$"
          TEST_NAME "\\1" TEST_ARGS "\\1" TEST_PROPERTIES ENVIRONMENT "OWN=\\1")
    """ + INNER.replace("Plain.*", "Plain.Claims*"))
    configured = world.bare("cmake", "-S", ".", "-B", "build", f"-DKINDS={world.bin}/kinds_gtest")
    assert (configured.returncode, configured.stderr) == (0, "")
    assert ctest(world, world.project / "build") == {
        "writes": "Subprocess", "variables": "Passed", "Plain.Claims": "Passed",
        "Plain.ClaimsToo": "Passed"}
    assert ledger.read_text() == "real"
