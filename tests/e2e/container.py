"""A world whose belljar runs in a real container, set up as `docker run` would."""

import json
import platform
import shutil
import subprocess
from pathlib import Path

from world import World, need

PROFILE = Path("/usr/share/containers/seccomp.json")
CAPABILITIES = ["CAP_" + name for name in """AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD
    NET_BIND_SERVICE NET_RAW SETFCAP SETGID SETPCAP SETUID SYS_CHROOT""".split()]
MASKED = """/proc/acpi /proc/asound /proc/kcore /proc/keys /proc/latency_stats /proc/sched_debug
    /proc/scsi /proc/timer_list /proc/timer_stats /sys/firmware""".split()
READ_ONLY = "/proc/bus /proc/fs /proc/irq /proc/sys /proc/sysrq-trigger".split()
# Podman's profile allows these. Docker's leaves them to CAP_SYS_ADMIN or CAP_SYS_PTRACE.
NOT_IN_DOCKER = set("""clone clone3 fsconfig fsmount fsopen fspick mount mount_setattr move_mount
    open_tree pidfd_getfd pivot_root setns umount umount2 unshare""".split())
NAMESPACE_FLAGS = 0x7E020000
STRANGER = 54321


def seccomp_profile(engine):
    """Podman's default profile in the runtime's format; for Docker, without its namespaces."""
    source = json.loads(PROFILE.read_text())
    facts = {*CAPABILITIES, {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]}

    def holds(conditions):
        return [bool(facts.intersection(values)) for values in (conditions or {}).values()]

    rules = [{key: rule[key] for key in ("names", "action", "args", "errnoRet") if rule.get(key)}
             for rule in source["syscalls"]
             if all(holds(rule.get("includes"))) and not any(holds(rule.get("excludes")))]
    if engine == "podman":
        return {"defaultAction": "SCMP_ACT_ERRNO", "defaultErrnoRet": 38, "syscalls": rules}
    rules = [{**rule, "names": sorted(set(rule["names"]) - NOT_IN_DOCKER)} for rule in rules
             if rule["action"] == "SCMP_ACT_ALLOW"]
    rules += [{"names": ["clone3"], "action": "SCMP_ACT_ERRNO", "errnoRet": 38},
              {"names": ["clone"], "action": "SCMP_ACT_ALLOW",
               "args": [{"index": 0, "value": NAMESPACE_FLAGS, "op": "SCMP_CMP_MASKED_EQ"}]}]
    return {"defaultAction": "SCMP_ACT_ERRNO", "syscalls": rules}


def mount(kind, destination, options, source=None):
    return {"type": kind, "source": str(source or kind), "destination": str(destination),
            "options": options.split()}


class Container(World):
    """The image is this machine's /usr and /etc. belljar is process 1.

    `user` is "root", "stranger" (a uid with no passwd entry) or "read-only" (root, with
    --read-only, which leaves only a small noexec /dev/shm for temporary files).
    """

    def __init__(self, stage, engine, user):
        need(shutil.which("runc", path="/usr/sbin:/usr/bin") and PROFILE.exists(),
             "runc and golang-github-containers-common")
        super().__init__(stage, "docker" if engine == "docker" else "namespaces", "root")
        if user == "stranger":
            self.uid = STRANGER
            self.identity = {"user": STRANGER, "group": STRANGER, "extra_groups": []}
            self.own(self.root)
        self.engine = engine
        self.read_only = user == "read-only"
        self.resources = {}
        self.names = []
        self.bundle = self.root.with_name(self.root.name + "-bundle")
        self.image = self.bundle / "rootfs"
        for name in "tmp", "var/tmp":
            (self.image / name).mkdir(parents=True)
            (self.image / name).chmod(0o1777)
        for name in "bin", "sbin", "lib", "lib64":
            (self.image / name).symlink_to(f"usr/{name}")
        (self.image / ".dockerenv").touch()

    def close(self):
        for name in self.names:
            if (self.bundle / "state" / name).exists():
                subprocess.run([*self.runc(), "delete", "--force", name], check=False)
        super().close()
        shutil.rmtree(self.bundle)

    def runc(self):
        return [shutil.which("runc", path="/usr/sbin:/usr/bin"), "--root", self.bundle / "state"]

    def launcher(self):
        return [str(self.bin / "belljar")]

    def configuration(self, command, env, cwd):
        capabilities = CAPABILITIES if self.uid == 0 else []
        return {
            "ociVersion": "1.0.2",
            "root": {"path": str(self.image), "readonly": self.read_only},
            "process": {
                "args": [str(word) for word in command], "cwd": str(cwd),
                "env": [f"{name}={value}" for name, value in env.items()],
                "user": {"uid": self.uid, "gid": self.uid},
                "capabilities": {"bounding": CAPABILITIES, "effective": capabilities,
                                 "permitted": capabilities}},
            "mounts": [
                mount("proc", "/proc", "nosuid noexec nodev"),
                mount("tmpfs", "/dev", "nosuid mode=755 size=64m"),
                mount("devpts", "/dev/pts", "nosuid noexec newinstance ptmxmode=0666 mode=0620"),
                mount("tmpfs", "/dev/shm", "nosuid noexec nodev mode=1777 size=64m"),
                mount("sysfs", "/sys", "nosuid noexec nodev ro"),
                mount("cgroup", "/sys/fs/cgroup", "nosuid noexec nodev ro"),
                *(mount("bind", path, "bind ro", path) for path in ("/usr", "/etc", self.bin)),
                mount("bind", self.root, "bind rw", self.root)],
            "linux": {
                "namespaces": [{"type": kind} for kind in "pid network ipc uts mount".split()],
                "maskedPaths": MASKED, "readonlyPaths": READ_ONLY, "resources": self.resources,
                "seccomp": seccomp_profile(self.engine)}}

    def spawn(self, *command, env=None, **options):
        """belljar starts in a new container, and any other command outside."""
        if str(command[0]) != self.launcher()[0]:
            return super().spawn(*command, env=env, **options)
        name = f"{self.bundle.name}-{len(self.names)}"
        self.names.append(name)
        (self.bundle / name).mkdir()
        (self.bundle / name / "config.json").write_text(json.dumps(self.configuration(
            command, {**self.env, **(env or {})}, options.pop("cwd", self.project))))
        return super().spawn("unshare", "--mount", *self.runc(), "run", "--bundle",
                             self.bundle / name, name, user=0, group=0, **options)
