"""Things that ordinary tests do with files. Each runs in a directory of its own, which starts as
SEED, and prints nothing that depends on where that is."""

SEED = {"log": "one\ntwo\n", "old/a": "a\n", "old/deep/b": "b\n", "conf.json": '{"n": 1}\n',
        "tool": "#!/bin/sh\necho old tool\n"}

GIT = "git -c user.name=test -c user.email=test@example.invalid -c init.defaultBranch=main"

SHELL = {
    "append": "echo three >> log; cat log; wc -c < log",
    "overwrite": "echo new > log; cat log; stat -c %s log",
    "read_then_append": "exec 3< log; read a <&3; echo three >> log; echo $a; tail -1 log",
    "early_reader": "exec 3< log 4< conf.json 5< old/a; read a <&3; echo three >> log; "
                    "echo new > conf.json; rm old/a; cat <&3; cat <&4; cat <&5",
    "remove": "rm log; ls; cat log; echo again > log; cat log",
    "remove_tree": "rm -r old; ls; mkdir old; ls -A old; rmdir old; ls",
    "directories": "mkdir -p x/y/z; echo deep > x/y/z/f; find . | sort; rmdir x; rmdir old",
    "enter": "mkdir d; cd d; echo in > f; cat f ../log; ls ..; basename $(/bin/pwd); cd ..; ls d",
    "rename": "mv log log.1; echo fresh > log; cat log.1 log; mv log.1 old/; ls . old",
    "rename_directory": "mv old new; ls; find new | sort; cat new/deep/b; mv new old; ls old",
    "rotate": "for n in 1 2 3; do mv log log.$n; echo $n > log; done; tail -n 9 log*",
    "sed": "sed -i s/one/uno/ log; cat log; ls",
    "symlinks": "ln -s old/a l; ln -s old dl; echo more >> l; cat old/a dl/a; readlink l; rm l; ls",
    "dangling": "ln -s later l; cat l; echo made > l; cat later; ln -s loop loop; cat loop",
    "hard_link": "ln log twin; echo both >> twin; cat log; stat -c %h log; rm twin; stat -c %h log",
    "modes": "chmod 600 log; stat -c %a log; umask 027; touch n; mkdir m; stat -c %a n m",
    "directory_mode": "chmod 700 old; stat -c %a old; ls old; cat old/deep/b",
    "deep_modes": "mkdir -p old/deep/1/2/3/4/5; chmod -R g+w old; stat -c %a old/deep/1/2/3/4/5",
    "directory_identity": "a=$(stat -c '%d %i' old); chmod 700 old; stat -c '%d %i' old | "
                          "grep -cx \"$a\"; mkdir n; a=$(ls -id n); mv n m; mkdir n; "
                          "[ ${a% *} = $(stat -c %i m) ] && ! [ m -ef n ] && echo kept",
    "one_file_system": "mkdir -p n/m $TMPDIR/x$$/y; mv $TMPDIR/x$$ n/x; touch n/m/f n/x/y/g; "
                       "find . -xdev | sort; cp -ax n c; find c | sort; rm -r --one-file-system n",
    "directory_moved_out": "mkdir -p n/m/k; t=$(mktemp -d); mv n old $t; cd $t; "
                           "find . -xdev | sort; rm -r --one-file-system $t",
    "own_program": "mkdir bin; cp /bin/readlink bin; exe=$(bin/readlink /proc/self/exe); "
                   "cat ${exe%/bin/readlink}/log",
    "own_directory": "cd old; chmod 700 .; touch -d 2001-02-03 .; stat -c '%a %Y' .; cd deep; "
                     "stat -c %a ..",
    "directory_time": "at() { stat -c %y old; busybox stat -c %y old; }; a=$(at); echo x >> old/a; "
                      "b=$(at); rm old/a; printf '%s\\n' \"$a\" \"$b\" \"$(at)\" | uniq | wc -l",
    "times": "touch -d 2001-02-03 log; stat -c %Y log; cp -p log c; stat -c %Y c",
    "truncate": "truncate -s 3 log; cat log; truncate -s 5000 big; stat -c %s big",
    "copy_tree": "cp -a old copy; diff -r old copy && echo same; rm -r copy/deep; find copy | sort",
    "tar": "tar cf $TMPDIR/a.tar old log; rm -r old; tar xf $TMPDIR/a.tar; find . | sort",
    "from_tmpdir": "mkdir $TMPDIR/t; echo t > $TMPDIR/t/f; mv $TMPDIR/t .; mv log $TMPDIR/l; "
                   "cat t/f $TMPDIR/l; ls",
    "script": "printf '#!/bin/sh\\necho new tool $0 $1\\n' > tool; chmod +x tool; ./tool x; "
              "PATH=$PWD:$PATH; tool y | cut -d' ' -f1,2",
    "interpreter": "cp /bin/sh own; printf '#!%s/own\\necho hi\\n' $PWD > s; chmod +x s; ./s",
    "binary": "cp /bin/echo say; ./say hello; rm say; ./say",
    "fifo": "mkfifo p; echo through > p & cat p; wait; rm p; ls",
    "errors": "mkdir log; rm old; rmdir log; touch no/f; cat log/x; mv old log; ln log old/a; ls",
    "writable": "for f in log old absent; do test -w $f; echo $?; done",
    "lock": "flock l sh -c 'flock -n l true; echo $?'; flock -n l echo free",
    "many": "for n in $(seq 700); do echo > old/a-rather-long-name-for-a-file-$n; done; "
            "ls old | wc -l; rm old/*-?; ls old | wc -l",
    "git": f"{GIT} init -q; git add .; {GIT} commit -qm one; echo x >> log; git status -s; "
           "git checkout -q .; git gc -q; git log --format=%s; cat log",
    "sqlite": "sqlite3 d.db 'create table t(x); insert into t values (1)'; "
              "sqlite3 d.db 'insert into t values (2); select * from t'; ls",
    "compile": "echo 'int main() { return 7; }' > m.c; cc m.c -o m; ./m; echo $?",
    "make": "printf 'b: log\\n\\tcp log b\\n' > Makefile; make; make -q; echo $?",
}

PYTHON = {
    "replace": """
        import json, os, tempfile
        fd, name = tempfile.mkstemp(dir=".")
        os.write(fd, json.dumps({"n": json.load(open("conf.json"))["n"] + 1}).encode())
        os.replace(name, "conf.json")
        print(open("conf.json").read(), sorted(os.listdir()))""",
    "wal": """
        import os, sqlite3
        first, second = (sqlite3.connect("w.db", isolation_level=None) for _ in range(2))
        first.executescript("pragma journal_mode=wal; create table t(x); insert into t values (1)")
        print(second.execute("select * from t").fetchall(), sorted(os.listdir()))""",
    "shutil": """
        import glob, os, shutil
        shutil.copytree("old", "new")
        shutil.move("new/deep", "moved")
        shutil.rmtree("old")
        print(sorted(glob.glob("**", recursive=True)), os.path.samefile("moved/../log", "log"))""",
    "refusals": """
        import os
        def show(call, *arguments, **options):
            try:
                call(*arguments, **options)
            except (OSError, NotImplementedError) as error:
                print(call.__name__, type(error).__name__)
        os.symlink("log", "link")
        show(os.chmod, "link", 0o600, follow_symlinks=False)
        show(os.chmod, "log", 0o600, follow_symlinks=False)
        for owner in 0, os.getuid():
            show(os.chown, "log", owner, -1)
            show(os.fchown, os.open("log", os.O_WRONLY), owner, -1)
        show(os.rename, "old", "new")
        print(oct(os.stat("log").st_mode), os.listdir("new/deep"))""",
    "module": """
        import importlib, sys
        sys.dont_write_bytecode = True
        open("made.py", "w").write("print('imported')")
        importlib.invalidate_caches()
        import made""",
    "socket": """
        import os, socket, stat
        server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
        server.bind("s")
        server.listen()
        client.connect("s")
        client.send(b"hello")
        print(server.accept()[0].recv(9), stat.S_ISSOCK(os.stat("s").st_mode))
        os.remove("s")""",
    "descriptors": """
        import mmap, os, tempfile
        old = os.open("old", os.O_RDONLY)
        os.rename("a", "c", src_dir_fd=old, dst_dir_fd=old)
        with open("log", "r+b") as log, mmap.mmap(log.fileno(), 3) as memory:
            memory[:] = b"ONE"
        with tempfile.TemporaryFile(dir=".") as unnamed:
            unnamed.write(b"x")
        print(sorted(os.listdir(old)), open("log").read(), sorted(os.listdir()))""",
}

OTHERS = {
    "node": """node -e 'const fs = require("fs"); fs.mkdirSync("u/v", {recursive: true});
        fs.copyFileSync("log", "u/v/l"); fs.promises.appendFile("u/v/l", "x").then(() => {
        console.log(fs.readFileSync("u/v/l", "utf8"), fs.statSync("u").isDirectory());
        fs.rmSync("old", {recursive: true}); console.log(fs.readdirSync(".")) })'""",
    "watch": """node -e 'const fs = require("fs"), log = fs.openSync("log"); let left = 2;
        for (const name of ["log", "old"]) fs.watch(name).once("change", (...what) => {
        console.log(...what, fs.readFileSync(log, "utf8")); --left || process.exit() });
        require("child_process").execSync("echo x >> log; mkdir old/new");
        setTimeout(process.exit, 9000)'""",
    "ruby": """ruby --disable-gems -rfileutils -e 'FileUtils.mkdir_p("r/s")
        FileUtils.mv("log", "r"); Dir.chdir("r") { File.write("n", "x"); p Dir.glob("*").sort }
        p File.realpath("r/n")[-4..]'""",
    "perl": """perl -i.bak -pe s/two/2/ log; cat log log.bak""",
    "php": """php -r 'file_put_contents("log", "x", FILE_APPEND); mkdir("p"); rename("old", "p/o");
        print_r([glob("p/o/*"), file("log")]);'""",
    "static": "busybox sh -c 'echo static >> log; mkdir b; mv old b; cat log; find . | sort'",
}

SCRIPTS = {**SHELL, **OTHERS,
           **{name: f"python3 -S - <<'END'\nif True:{code}\nEND" for name, code in PYTHON.items()}}
