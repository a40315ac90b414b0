"""A call with an odd path gives its bare result, wherever the supervisor has a hand in it."""

import os
import shutil

import pytest

import random_calls
from judge import ROW, assert_passed, snapshot
from world import remove_tree

ROUNDS = 150
RULES = {"private": ["--private", "work/"], "write": ["--write", "work/"],
         "write glob": ["--write", "work/*/*", "--write", "work/*"]}


def sow(world, top):
    for number in range(ROUNDS):
        random_calls.sow(top / str(number))
    world.own(top)


@pytest.mark.parametrize("kind", [*RULES, "known", "home"])
@pytest.mark.users("user")
def test_random_calls_give_their_bare_result(world, kind):
    program, top = shutil.copy(random_calls.__file__, world.outside), world.project / "work"
    sow(world, top)
    expected = assert_passed(world.bare("python3", program, top, kind))
    assert expected.count(" = None") > 2 * ROUNDS
    remove_tree(top)
    sow(world, top)
    if kind == "known":
        world.write("belljar.known", b"\twork\n")
    before = snapshot(world.root)
    place = world.home / "work" if kind == "home" else top
    result = world.sh(f"[ -d {place} ] || cp -a work {place}; python3 {program} {place} '{kind}'",
                      *RULES.get(kind, []))
    assert assert_passed(result).splitlines() == expected.splitlines()
    assert kind.startswith("write") or snapshot(world.root) == before


def test_an_empty_path_is_not_the_working_directory(world):
    before = snapshot(world.project), world.project.stat().st_mode
    result = world.run("--", "python3", "-c", """if True:
        import os
        for call, *words in [(os.chmod, 0o700), (os.chown, -1, -1), (os.utime,), (os.link, "new"),
                             (os.setxattr, "user.a", b"b"), (os.removexattr, "user.a")]:
            try: call("", *words)
            except OSError as error: print(error.errno)""")
    assert assert_passed(result) == "2\n" * 6
    assert (snapshot(world.project), world.project.stat().st_mode) == before


def test_no_path_leads_through_what_looks_absent(world):
    for name in "secrets/key", ".env", "gone/file":
        world.write(name, ROW)
    result = world.sh("rm -r gone; cat secrets/../.env gone/../.env; touch gone; cat gone/../.env",
                      "--hide", "secrets/", "--hide", ".env", "--private", "gone*")
    assert (result.stdout, result.stderr.count("No such file"),
            result.stderr.count("Not a directory")) == ("", 2, 1)


@pytest.mark.parametrize("project", ["project", "home/src/project"])
def test_home_is_the_same_however_its_path_is_spelled(world, project):
    settings, project = world.write(world.home / ".apprc", ROW), world.mkdir(world.root / project)
    (world.outside / "top").symlink_to(world.root)
    up = os.path.relpath(world.home, project)
    spellings = [up, f"./{up}/.", f"{project}/{up}", f"/{world.home}", f"{world.root}/./home",
                 f"{world.outside}/../home", f"{world.outside}/top/home",
                 f"/proc/self/root{world.home}"]
    result = world.sh(f"""for home in {' '.join(spellings)}; do
            cat $home/.apprc; ls -A $home | grep apprc; test -e $home/.apprc && echo found
            echo x > $home/.apprc; cat ~/.apprc $home/.apprc; rm $home/.apprc
        done""", cwd=project)
    assert (assert_passed(result), settings.read_text()) == ("x\nx\n" * len(spellings), ROW)


def test_a_home_that_is_a_link_is_empty_by_that_name(world):
    settings, link = world.write(world.home / ".apprc", ROW), world.outside / "mine"
    link.symlink_to(world.home)
    result = world.sh(f"cat {link}/.apprc; echo x > {link}/.apprc; cat ~/.apprc {link}/.apprc",
                      env={"HOME": str(link)})
    assert (assert_passed(result), settings.read_text()) == ("x\nx\n", ROW)
