"""Every system call that could change a ledger is blocked and reported.

Each is then made without belljar, to show that it would have done the damage.
"""

import errno
import os

import pytest

from judge import assert_caught, assert_passed, make_ledger, snapshot

pytestmark = pytest.mark.loose
HERE = -100  # AT_FDCWD
OLD, NEW = "state/alerts.jsonl", "state/new.jsonl"
ADDRESS_SIZE = 110
EMPTY_PATH = 0x1000
O_EMPTYPATH = 1 << 26
FOLLOW = 0x400
IN_ROOT = 0x10
EXCHANGE = 2
NO_DUMP = 0x40
SET_FLAGS = 0x40086602

# Arguments of raw_call. Numbers stand for calls that are newer than libseccomp's table.
CHANGES = {
    "open": ["open", OLD, os.O_WRONLY],
    "append": ["openat", HERE, OLD, os.O_WRONLY | os.O_APPEND],
    "read-write": ["openat", HERE, OLD, os.O_RDWR],
    "read-and-truncate": ["openat", HERE, OLD, os.O_RDONLY | os.O_TRUNC],
    "no-access-and-truncate": ["openat", HERE, OLD, os.O_ACCMODE | os.O_TRUNC],
    "openat2-and-truncate": ["openat2", HERE, OLD, f"words:{os.O_TRUNC}", 24],
    "creat": ["creat", OLD, 0o644],
    "openat2": ["openat2", HERE, OLD, f"words:{os.O_WRONLY}", 24],
    "openat2-in-root": ["openat2", "fd:state", "/alerts.jsonl", f"words:1,0,{IN_ROOT}", 24],
    "dirfd": ["openat", "fd:state", "alerts.jsonl", os.O_WRONLY],
    "dirfd-and-dots": ["openat", "fd:work", "..//state/./alerts.jsonl", os.O_WRONLY],
    "reopen": ["openat", HERE, f"reopen:{OLD}", os.O_WRONLY],
    "own-cwd": ["openat", HERE, f"/proc/self/cwd/{OLD}", os.O_WRONLY],
    "thread-cwd": ["--thread", "openat", HERE, f"/proc/thread-self/cwd/{OLD}", os.O_WRONLY],
    "symlink": ["openat", HERE, "work/to-file", os.O_WRONLY],
    "symlink-chain": ["openat", HERE, "work/to-link", os.O_WRONLY],
    "symlink-directory": ["openat", HERE, "work/to-directory/alerts.jsonl", os.O_WRONLY],
    "symlink-and-dots": ["openat", HERE, f"work/to-directory/../{OLD}", os.O_WRONLY],
    "thread": ["--thread", "openat", HERE, OLD, os.O_WRONLY],
    "32-bit-open": ["--32", "open", OLD, os.O_WRONLY],
    "32-bit-truncate": ["--32", "truncate64", OLD, 0, 0],
    "32-bit-chown": ["--32", "chown32", OLD, -1, -1],
    "truncate": ["truncate", OLD, 0],
    "chmod": ["chmod", OLD, 0o600],
    "fchmod": ["fchmod", f"fd:{OLD}", 0o600],
    "fchmodat": ["fchmodat", HERE, "work/to-file", 0o600],
    "fchmodat2": [452, HERE, OLD, 0o600, 0],
    "chown": ["chown", OLD, -1, -1],
    "lchown": ["lchown", OLD, -1, -1],
    "fchown": ["fchown", f"fd:{OLD}", -1, -1],
    "fchownat": ["fchownat", f"fd:{OLD}", "", -1, -1, EMPTY_PATH],
    "utime": ["utime", OLD, 0],
    "utimes": ["utimes", OLD, 0],
    "futimesat": ["futimesat", HERE, OLD, 0],
    "utimensat": ["utimensat", HERE, OLD, 0, 0],
    "futimens": ["utimensat", f"fd:{OLD}", 0, 0, 0],
    "setxattr": ["setxattr", OLD, "user.new", "v", 1, 0],
    "lsetxattr": ["lsetxattr", OLD, "user.new", "v", 1, 0],
    "fsetxattr": ["fsetxattr", f"fd:{OLD}", "user.new", "v", 1, 0],
    "setxattrat": [463, HERE, OLD, 0, "user.new", "words:0,0", 16],
    "removexattr": ["removexattr", OLD, "user.old"],
    "lremovexattr": ["lremovexattr", OLD, "user.old"],
    "fremovexattr": ["fremovexattr", f"fd:{OLD}", "user.old"],
    "removexattrat": [466, HERE, OLD, 0, "user.old"],
    "chattr": ["ioctl", f"fd:{OLD}", SET_FLAGS, f"words:{NO_DUMP}"],
    "file_setattr": [469, HERE, OLD, "words:0x80,0,0", 24, 0],
    "link-out": ["link", OLD, "work/alias"],
    "linkat-out": ["linkat", HERE, "work/to-file", HERE, "work/alias", FOLLOW],
    "unlink": ["unlink", OLD],
    "unlinkat": ["unlinkat", "fd:state", "alerts.jsonl", 0],
    "rename-away": ["rename", OLD, "work/moved"],
    "rename-over": ["renameat", HERE, "work/file", "fd:state", "alerts.jsonl"],
    "exchange": ["renameat2", HERE, "work/file", HERE, OLD, EXCHANGE],
}

CREATIONS = {
    "create": ["openat", HERE, NEW, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644],
    "read-and-create": ["openat", HERE, NEW, os.O_RDONLY | os.O_CREAT, 0o644],
    "dangling-symlink": ["openat", HERE, "work/to-new", os.O_WRONLY | os.O_CREAT, 0o644],
    "mkdir": ["mkdir", NEW + "/", 0o755],
    "mkdirat": ["mkdirat", "fd:state", "new.jsonl", 0o755],
    "mknod": ["mknod", NEW, 0o10644, 0],
    "mknodat": ["mknodat", HERE, NEW, 0o100644, 0],
    "make-symlink": ["symlink", "anywhere", NEW],
    "symlinkat": ["symlinkat", "anywhere", "fd:state", "new.jsonl"],
    "link-in": ["link", "work/file", NEW],
    "name-a-tmpfile": ["linkat", HERE, "unnamed:work", HERE, NEW, FOLLOW],
    "rename-in": ["rename", "work/file", NEW],
    "bind": ["bind", "socket:stream", f"address:{NEW}", ADDRESS_SIZE],
}

# Each fails or succeeds without changing a ledger, and must do the same inside.
HARMLESS = {
    "read": ["openat", HERE, OLD, os.O_RDONLY],
    "read-with-openat2": ["openat2", HERE, OLD, "words:0", 24],
    "read-or-create": ["openat", HERE, OLD, os.O_RDONLY | os.O_CREAT, 0o644],
    "path-only": ["openat", HERE, OLD, os.O_PATH | os.O_WRONLY],
    "create-existing": ["openat", HERE, OLD, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644],
    "open-missing": ["openat", HERE, NEW, os.O_WRONLY],
    "open-directory": ["openat", HERE, "state", os.O_WRONLY],
    "no-follow": ["openat", HERE, "work/to-file", os.O_WRONLY | os.O_NOFOLLOW],
    "mkdir-existing": ["mkdir", "state", 0o755],
    "unlink-missing": ["unlink", NEW],
    "rmdir-missing": ["rmdir", NEW],
    "chmod-missing": ["chmod", NEW, 0o600],
    "rename-missing": ["rename", NEW, "work/moved"],
    "link-to-it": ["symlink", f"../{OLD}", "work/another"],
    "touch-a-link": ["lchown", "work/to-file", -1, -1],
    "rename-a-link": ["rename", "work/to-link", "work/renamed"],
    "unlink-a-link": ["unlink", "work/to-directory"],
    "similar-name": ["mkdir", "state.d", 0o755],
    "same-name-elsewhere": ["openat", "fd:work", "alerts.jsonl", os.O_WRONLY | os.O_CREAT, 0o644],
    "link-loop": ["openat", HERE, "work/loop", os.O_WRONLY],
    "empty-path": ["openat", HERE, "", os.O_WRONLY],
    "truncate-empty-path": ["truncate", "", 0],
    "truncate-device": ["truncate", "/dev/null", 0],
    "truncate-pipe": ["truncate", "/dev/stdout", 0],
    "truncate-directory": ["truncate", "state", 0],
    "read-and-truncate-device": ["openat", HERE, "/dev/null", os.O_TRUNC],
    "long-path": ["openat", HERE, "state/" + "x/" * 3000, os.O_WRONLY],
    "bad-pointer": ["openat", HERE, 8, os.O_WRONLY],
    "bad-descriptor": ["openat", 77, OLD, os.O_WRONLY],
    "bad-fchmod": ["fchmod", 77, 0o600],
}


def furnish(world):
    ledger = make_ledger(world)
    os.setxattr(ledger, "user.old", b"v")
    work = world.write("work/file", "fake\n").parent
    links = {"to-file": ledger, "to-link": "to-file", "to-directory": "../state",
             "to-new": f"../{NEW}", "loop": "loop"}
    for name, target in links.items():
        (work / name).symlink_to(target)
    world.own(work)
    return ledger


def protect(world, rules):
    """Both ways to declare a ledger: only a directory gets a mount as well as the supervisor."""
    world.policy(f'[paths]\nprotect = {[OLD, NEW] if rules == "files" else ["state/"]}\n')


def attempt(world, *command):
    """Runs a command that must change nothing in state/, and would without belljar."""
    before = snapshot(world.project / "state")
    result, report = world.report("run", "--", *command)
    assert snapshot(world.project / "state") == before
    outside = world.bare(*command)
    assert outside.returncode == 0, outside
    if outside.stdout in ("ENOSYS\n", "EOPNOTSUPP\n"):
        pytest.skip("this machine has no such call, so there is nothing to close")
    assert outside.stdout == "ok\n", outside
    assert result.stdout.strip() in errno.errorcode.values(), result
    return result, report


@pytest.mark.parametrize("way", [*CHANGES, *CREATIONS])
def test_a_way_to_a_file_is_closed(world, way):
    furnish(world)
    protect(world, "files")
    result, report = attempt(world, "raw_call", *{**CHANGES, **CREATIONS}[way])
    assert_caught(result, report, world.project / (OLD if way in CHANGES else NEW))
    assert (result.stdout, report["command_status"]) == ("EROFS\n", 0)


@pytest.mark.users("user")
@pytest.mark.parametrize("way", [*CHANGES, *CREATIONS])
def test_a_way_into_a_directory_is_closed(world, way):
    furnish(world)
    protect(world, "directory")
    assert_caught(*attempt(world, "raw_call", *{**CHANGES, **CREATIONS}[way]),
                  world.project / (OLD if way in CHANGES else NEW))


@pytest.mark.parametrize("access", [os.O_WRONLY, os.O_TRUNC])
def test_reopening_a_descriptor_is_caught_whether_or_not_the_kernel_can_do_it(world, access):
    ledger = furnish(world)
    protect(world, "files")
    before = snapshot(ledger.parent)
    assert_caught(*world.report("run", "--", "raw_call", "openat", f"fd:{OLD}", "",
                                O_EMPTYPATH | access), ledger)
    assert snapshot(ledger.parent) == before


def test_setting_a_terminals_flags_fails_and_leaves_its_owner_alone(world):
    script = f"""if True:
        import fcntl, os
        _, terminal = os.openpty()
        try:
            fcntl.ioctl(os.open(os.ttyname(terminal), os.O_RDONLY), {SET_FLAGS}, bytes(8))
        except OSError:
            print(os.fstat(terminal).st_uid)"""
    assert assert_passed(world.run("--", "python3", "-c", script)) == f"{world.uid}\n"


@pytest.mark.parametrize("rules", ["files", "directory"])
def test_io_uring_does_not_reach_a_ledger(world, rules):
    furnish(world)
    protect(world, rules)
    attempt(world, "ring_truncate", OLD)


@pytest.mark.parametrize("rules", ["files", "directory"])
def test_a_process_that_cannot_be_inspected_does_not_reach_a_ledger(world, rules):
    furnish(world)
    protect(world, rules)
    result, report = attempt(world, "raw_call", "--undumpable", "truncate", OLD, 0)
    assert result.returncode == 123 or "raw_call" in " ".join(report["gaps"])


@pytest.mark.users("user")
@pytest.mark.parametrize("rules", ["files", "directory"])
@pytest.mark.parametrize("call", HARMLESS)
def test_a_harmless_call_raises_no_alarm(world, call, rules):
    furnish(world)
    protect(world, rules)
    elsewhere = world.outside / "copy"
    assert_passed(world.bare("cp", "-a", world.project, elsewhere))
    outside = world.bare("raw_call", *HARMLESS[call], cwd=elsewhere)
    inside = world.run("--", "raw_call", *HARMLESS[call])
    assert (inside.returncode, inside.stdout, inside.stderr) == (0, outside.stdout, "")
