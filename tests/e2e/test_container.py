"""The example and the core of the ledger tests, in a real runc container, judged from outside."""

import os

import pytest

import test_example
import test_ledger
from container import Container
from judge import ROW, assert_caught, assert_passed, make_ledger
from world import need

pytestmark = [pytest.mark.hosts("docker"), pytest.mark.users("root", "stranger", "read-only")]

example = test_example.example
for module, names in {
    test_example: ["a_loose_policy_that_names_the_ledger_stops_all_three"],
    test_ledger: ["a_swallowed_write_is_blocked_and_reported",
                  "reading_it_and_working_beside_it_are_free",
                  "the_owner_appends_and_rotates_unhindered",
                  "a_hard_link_made_earlier_is_no_way_in",
                  "a_glob_covers_present_and_future_files_and_no_others",
                  "a_live_database_keeps_its_rows",
                  "an_orphan_with_no_environment_is_still_watched"],
}.items():
    globals().update({f"test_{name}": getattr(module, f"test_{name}") for name in names})


@pytest.fixture
def world(request, stage):
    need(os.geteuid() == 0, "root")
    made = Container(stage, *request.param)
    if request.function.__module__ == "test_ledger":
        made.loosen()
    yield made
    made.close()


def test_the_container_is_what_it_claims(world):
    facts = assert_passed(world.sh("""
        grep CapBnd /proc/self/status; id -u; getent passwd $(id -u) > /dev/null; echo $?
        findmnt -no OPTIONS / | grep -c ^ro,; unshare --user true; echo $?""")).split()
    assert facts[1:] == ["00000000a80425fb", str(world.uid), "2" if world.uid else "0",
                         "1" if world.read_only else "0", "1"]


@pytest.mark.hosts("docker", "podman")
@pytest.mark.users("root", "stranger")
def test_each_engine_gets_the_best_backend_that_it_allows(world):
    ledger = make_ledger(world)
    result, report = world.report("run", "--write=made", "--", "sh", "-c", f"touch made {ledger}")
    assert_caught(result, report, ledger)
    assert report["backend"] == world.backend and (world.project / "made").exists()


@pytest.mark.users("root")
def test_a_child_of_another_user_works_and_is_held(world):
    ledger = make_ledger(world)
    ledger.chmod(0o666)
    result, report = world.report("run", "--", "su", "nobody", "-s", "/bin/sh", "-c", f"""
        echo > /dev/null && echo > $TMPDIR/file && echo wrote; echo x >> {ledger}""")
    assert_caught(result, report, ledger)
    assert (result.stdout, ledger.read_text()) == ("wrote\n", ROW)


@pytest.mark.hosts("docker", "podman")
@pytest.mark.users("root")
def test_temporary_files_may_outgrow_the_memory_cap(world):
    world.resources = {"memory": {"limit": 48 << 20, "swap": 48 << 20}}
    result = world.sh("head -c 80M /dev/zero > $TMPDIR/large && stat -c %s $TMPDIR/large")
    assert assert_passed(result) == f"{80 << 20}\n"


def test_doctor_makes_a_real_run_and_advises_on_docker(world):
    output = assert_passed(world.run("doctor"))
    assert "blocked and reported" in output and "--security-opt seccomp=unconfined" in output


def test_eintr_is_prevented_unless_no_library_can_be_loaded(world):
    make_ledger(world)
    result, report = world.report("run", "--", "grep", "-q", "belljar-retry", "/proc/self/maps")
    assert result.returncode == any("EINTR" in gap for gap in report["gaps"]) == world.read_only
