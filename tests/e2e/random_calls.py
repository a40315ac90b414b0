"""Makes random calls with odd paths, and prints each result.

Usage: random_calls.py TOP SEED. Each round works in one of TOP's directories, which start alike.
"""

import errno
import os
import random
import stat
import sys

NAMES = ["", ".", "file", "other", "full", "full/file", "empty", "to_file", "to_full", "dangling",
         "loop", "new", "new/new", "full/new", "empty/new", "file/new", "to_full/file", "n" * 300]
ENDINGS = [""] * 6 + ["/", "/.", "/../other"]
FLAGS = [os.O_RDONLY, os.O_WRONLY, os.O_RDWR | os.O_CREAT, os.O_RDONLY | os.O_CREAT,
         os.O_WRONLY | os.O_CREAT | os.O_EXCL, os.O_WRONLY | os.O_TRUNC,
         os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, os.O_RDONLY | os.O_DIRECTORY]


def sow(top):
    for name in "full", "empty":
        (top / name).mkdir(parents=True)
    for name in "file", "other", "full/file":
        (top / name).write_text(name)
    for name, target in dict(to_file="file", to_full="full", dangling="new", loop="loop").items():
        (top / name).symlink_to(target)


def describe(path):
    status = os.lstat(path)
    if stat.S_ISDIR(status.st_mode):
        return oct(status.st_mode), {name: describe(f"{path}/{name}")
                                     for name in sorted(os.listdir(path))}
    return oct(status.st_mode), status.st_size


def play(choose):
    def path():
        name = choose(NAMES)
        return name + (choose(ENDINGS) if name not in ("", ".") else "")

    function, *arguments = choose([
        (os.open, path(), choose(FLAGS)), (os.open, path(), choose(FLAGS)), (os.mkdir, path()),
        (os.rmdir, path()), (os.unlink, path()), (os.rename, path(), path()),
        (os.rename, path(), path()), (os.link, path(), path()), (os.mkfifo, path() + "/"),
        (os.symlink, choose(["", "file", "new"]), path()), (os.chmod, path(), 0o750),
        (os.chown, path(), -1, -1), (os.lchown, path(), -1, -1), (os.utime, path()),
        (os.truncate, path(), 2), (os.access, path(), os.W_OK), (os.readlink, path()),
        (os.listdir, path()), (os.stat, path()), (os.lstat, path())])
    try:
        result = function(*arguments)
    except OSError as error:
        # Where both paths are at fault, POSIX allows either's error.
        two_paths = function in (os.rename, os.link, os.symlink)
        result = "error" if two_paths else errno.errorcode[error.errno]
    if type(result) is int:
        result = os.close(result)
    elif isinstance(result, os.stat_result):
        result = oct(result.st_mode)
    print(function.__name__, *(repr(each)[:30] for each in arguments), "=",
          sorted(result) if isinstance(result, list) else result)


if __name__ == "__main__":
    top, seed = sys.argv[1:]
    os.umask(0o022)
    for name in sorted(os.listdir(top)):
        os.chdir(f"{top}/{name}")
        print("round", name)
        choose = random.Random(f"{seed} {name}").choice
        for _ in range(25):
            play(choose)
        print(describe("."))
