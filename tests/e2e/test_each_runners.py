"""`belljar each` on pytest and GoogleTest."""

import pytest

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user"), pytest.mark.loose]

SOUND = ["Plain.Claims", "Plain.ClaimsToo", "Typed/0.StartsAtZero", "Typed/1.StartsAtZero",
         "Words/Valued.IsNotEmpty/0", "Words/Valued.IsNotEmpty/1"]
NOT_BAD = "--gtest_filter=-Bad.*"


def each(world, *arguments, **options):
    result, report = world.report("each", *arguments, **options)
    return result, {test["name"]: test["outcome"] for test in report["tests"]}


def ran(world):
    return sorted((world.project / "ran.txt").read_text().split())


@pytest.mark.hosts("namespaces", "docker")
def test_every_kind_of_googletest_test(world):
    assert world.bare("kinds_gtest", NOT_BAD, env={"TMPDIR": str(world.outside)}).returncode == 1
    result, outcomes = each(world, "--protect", "ledger.txt", "--", "kinds_gtest")
    assert outcomes == {
        **dict.fromkeys(SOUND, "passed"), "Plain.Skips": "skipped",
        "Plain.DISABLED_Waits": "skipped", "Bad.Fails": "failed", "Bad.Crashes": "failed",
        "Bad.LeavesEarly": "failed", "Bad.WritesTheLedger": "ledger-write"}
    assert result.returncode == 1 and "the sum is wrong" in result.stdout
    assert "-- kinds_gtest --gtest_filter=Bad.Fails\n" in result.stdout
    assert "Plain.DISABLED_Waits" not in ran(world)


def test_googletests_own_flags_choose_the_tests(world):
    _, outcomes = each(world, "--", "env", world.bin / "kinds_gtest", "--gtest_filter=*Waits",
                       "--gtest_also_run_disabled_tests")
    assert outcomes == {"Plain.DISABLED_Waits": "passed"} and ran(world) == list(outcomes)


@pytest.mark.parametrize("flags", [[], ["--pass", "GTEST_*"], ["--pass", "GTEST_*", "--list"]])
def test_inherited_sharding_skips_no_test(world, flags):
    sharded = {"GTEST_TOTAL_SHARDS": "2", "GTEST_SHARD_INDEX": "1"}
    result = world.run("each", *flags, "--", "kinds_gtest", NOT_BAD, env=sharded)
    if "--list" in flags:
        result = world.bare("sh", "-ec", result.stdout, env=sharded)
    assert result.returncode == 0 and ran(world) == sorted([*SOUND, "Plain.Skips"])


def test_googletest_by_file_goes_by_suite_and_keeps_the_filter(world):
    _, outcomes = each(world, "--by", "file", "--", "kinds_gtest", "--gtest_filter=W*:*Too")
    assert outcomes == {"Plain": "passed", "Words/Valued": "passed"}
    assert ran(world) == ["Plain.ClaimsToo", *SOUND[-2:]]


@pytest.mark.hosts("namespaces", "docker")
def test_every_kind_of_pytest_test(world):
    world.write("tests/test_it.py", """
        import os, sys, pytest

        @pytest.mark.parametrize("text", ["a::b [c] 'd'", "$é"])
        def test_alone(text):
            assert not hasattr(sys, "taken")
            sys.taken = True

        class TestBad:
            def test_fails(self): assert 1 == 2
            def test_leaves(self): os._exit(0)
            def test_writes(self): os.system("echo x >> ledger.txt")

        def test_skips(): pytest.skip()
    """)
    result, outcomes = each(world, "--protect", "ledger.txt", "--", "pytest", "-q", "tests")
    assert {name.removeprefix("tests/test_it.py::"): end for name, end in outcomes.items()} == {
        "test_alone[a::b [c] 'd']": "passed", r"test_alone[$\xe9]": "passed",
        "TestBad::test_fails": "failed", "TestBad::test_leaves": "failed",
        "TestBad::test_writes": "ledger-write", "test_skips": "skipped"}
    assert "-- pytest -q tests/test_it.py::TestBad::test_fails\n" in result.stdout
    assert "assert 1 == 2" in result.stdout


RECORDING = """
    import os, pytest

    @pytest.mark.parametrize("name", ["one", "two"])
    def test_it(name, request):
        open(os.environ["TMPDIR"] + "/claimed", "x")
        with open(request.config.rootpath / "ran.txt", "a") as log:
            print(f"{request.path.stem}.{name}", file=log)
"""


@pytest.mark.parametrize("arguments, names, tests", [
    ("--by file -- python3 -m pytest -n2", ["one/test_a.py", "two/test_b.py"],
     "a.one a.two b.one b.two"),
    ("--by file -- env A=1 pytest one/test_a.py::test_it[two]", ["one/test_a.py"], "a.two"),
    ("-- pytest -k test_a -k one one", ["one/test_a.py::test_it[one]",
                                        "one/test_a.py::test_it[two]"], "a.one a.two"),
])
def test_pytests_arguments_choose_the_tests(world, arguments, names, tests):
    world.write("pytest.ini", "")
    world.write("one/test_a.py", RECORDING)
    world.write("two/test_b.py", RECORDING)
    result, outcomes = each(world, *arguments.split())
    assert outcomes == dict.fromkeys(names, "passed"), result.stdout + result.stderr
    assert ran(world) == [f"test_{test}" for test in tests.split()]


def test_a_lone_test_gets_the_settings_of_the_whole_suite(world):
    world.write("pytest.ini", "[pytest]\naddopts = -k it[one] inner other")
    world.write("inner/pytest.ini", "[pytest]\naddopts = --no-such-option")
    world.write("inner/test_a.py", RECORDING)
    world.write("other/test_b.py", RECORDING)
    world.policy("[run]\npytest_plugin = false")
    result, _ = each(world, "--", "pytest")
    assert result.returncode == 0 and ran(world) == ["test_a.one", "test_b.one"], result.stdout


def test_pytest_from_a_folder_beneath_its_root(world):
    world.policy("")
    world.write("pytest.ini", "")
    world.write("inner/test_a.py", RECORDING)
    _, outcomes = each(world, "--", "pytest", "-k", "two", cwd=world.project / "inner")
    assert outcomes == {"inner/test_a.py::test_it[two]": "passed"}


def test_a_write_while_listing_fails_the_run(world):
    world.write("test_a.py", "import os; os.system('echo x >> ledger.txt')")
    world.write("test_b.py", "def test_it(): pass")
    result, outcomes = each(world, "--protect", "ledger.txt", "--", "pytest")
    assert (result.returncode, outcomes) == (1, {"test_b.py::test_it": "passed"})
    assert "(collection of test_a.py)" in result.stderr


@pytest.mark.parametrize("command, complaint", [
    ("pytest test_empty.py", "found no tests"), ("pytest", "no_such_module"),
    ("pytest --no-such-option", "--no-such-option"),
    ("env -u PYTHONPATH pytest test_good.py", "PYTHONPATH"),
    ("kinds_gtest --gtest_filter=None", "found no tests"), ("false --gtest_brief", "status 1")])
def test_finding_no_tests_or_failing_to_list_them_is_an_error(world, command, complaint):
    world.write("test_empty.py", "")
    world.write("test_good.py", "def test_it(): pass")
    world.write("test_broken.py", "import no_such_module")
    result, outcomes = each(world, "--", *command.split())
    assert (result.returncode, outcomes) == (125, {}) and complaint in result.stderr
