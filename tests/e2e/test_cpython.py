"""CPython's own tests of files, processes and IPC give the same results inside as outside."""

from xml.etree import ElementTree

import pytest

from world import need

pytestmark = pytest.mark.users("user")

# None of these depends on timing or on a network.
MODULES = ["test_shutil", "test_tempfile", "test_pathlib", "test_glob", "test_fileio",
           "test_posixpath", "test_genericpath", "test_stat", "test_mmap", "test_openpty",
           "test_popen", "test_dbm_dumb", "test_filecmp"]


def results(world, *launcher):
    report = world.project / "results.xml"
    report.unlink(missing_ok=True)
    result = world.bare(*launcher, "python3", "-m", "test", "--junit-xml", report, *MODULES,
                        env={"LANG": "C.UTF-8"})
    assert result.returncode in (0, 2), result
    return {case.get("name"): [part.tag for part in case if not part.tag.startswith("system-")]
            for case in ElementTree.parse(report).iter("testcase")}


@pytest.fixture(scope="module")
def known():
    return {}


@pytest.mark.parametrize("flags", [[], ["--protect", "state/", "--protect", "*.ledger"]],
                         ids=["no-ledger", "ledgers"])
def test_the_results_are_the_same(world, known, flags):
    need(world.bare("python3", "-c", "import test.test_shutil").returncode == 0,
         "CPython's test suite")
    world.mkdir("state")
    if not known:
        known.update(results(world))
    assert sum(not marks for marks in known.values()) > 500
    assert results(world, *world.launcher(), *flags, "--") == known
