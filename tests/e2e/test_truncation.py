"""Under Landlock the supervisor makes every truncation that opens nothing for writing."""

import pytest

from judge import assert_passed

SCRIPT = """if True:
    import errno, os, resource, signal, subprocess, sys
    os.chdir(os.path.expandvars(sys.argv[1]))
    def show(call, *arguments):
        try:
            call(*arguments)
        except OSError as error:
            print(errno.errorcode[error.errno], end=" ")
        print(os.stat("f").st_size)
    def fill():
        with open("f", "w") as file:
            file.write("some bytes")
    fill()
    os.symlink("f", "link")
    os.mkfifo("fifo")
    for name, size in ("f", 4), ("link", 5 << 30), ("f", -1), ("f/", 0), ("fifo", 0), ("gone", 0):
        show(os.truncate, name, size)
    for call in "truncate64 f 3 1", "truncate f -1", "truncate f 2":
        show(subprocess.run, ["raw_call", "--32", *call.split()])
    for flags in 0, os.O_CREAT, os.O_ACCMODE, os.O_PATH, os.O_CREAT | os.O_EXCL, os.O_DIRECTORY:
        fill()
        show(os.open, "f", os.O_TRUNC | flags)
    os.open("new", os.O_TRUNC | os.O_CREAT, 0o640)
    print(oct(os.stat("new").st_mode))
    for fd in os.memfd_create("m"), os.open("f", os.O_WRONLY), os.open("f", os.O_RDONLY):
        os.truncate(f"/proc/self/fd/{fd}", fd * 10)
        print(os.fstat(fd).st_size // fd)
    os.chmod("f", 0o400)
    show(os.truncate, "f", 1)
    os.chmod("f", 0o600)
    signal.signal(signal.SIGXFSZ, lambda *_: print("too large"))
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    show(os.truncate, "f", 1000)
    show(os.truncate, "f", 1001)
    for name in "f", "link", "fifo", "new":
        os.remove(name)"""


@pytest.mark.parametrize("place", ["$TMPDIR", "out", "$HOME"])
def test_a_truncation_gives_its_bare_result(world, place):
    world.policy('paths.write = ["out/"]')
    world.mkdir("out")
    command = ["python3", "-u", "-c", SCRIPT, place]
    bare = assert_passed(world.bare(*command, env={"TMPDIR": str(world.outside)}))
    assert "too large" in bare
    assert assert_passed(world.run("--quiet", "--", *command)) == bare


@pytest.mark.hosts("docker")
def test_a_truncation_that_the_supervisor_cannot_make_is_not_left_to_the_kernel(world):
    result = world.sh("cd $TMPDIR; echo row > f; exec 3< f; rm f; "
                      "raw_call truncate /proc/self/fd/3 0; cat <&3")
    assert assert_passed(result) == "EACCES\nrow\n"
