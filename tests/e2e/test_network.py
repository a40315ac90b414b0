"""A listed network: the run reaches its own listeners and what is listed, and nothing else."""

import contextlib
import os
import socket
import subprocess

import pytest

from judge import assert_caught, assert_passed, follow_advice
from world import need

one_user = pytest.mark.users("user")
FAMILIES = ["ipv4", "ipv6", "path", "abstract"]
CLIENT = """
    import ast, errno, socket, sys
    family, kind, way = *map(int, sys.argv[1:3]), sys.argv[3]
    address = ast.literal_eval(sys.argv[4])
    client = socket.socket(family, kind)
    try:
        if way == "sendto":
            client.sendto(b"x", address)
        elif way == "sendmsg":
            client.sendmsg([b"x"], [], 0, address)
        else:
            client.connect(address)
            if way == "write":
                client.send(b"x")
        print("ok")
    except OSError as error:
        print(errno.errorcode[error.errno])
"""


@pytest.fixture(autouse=True)
def client(world):
    world.policy("")
    world.write("client.py", CLIENT)


class Service:
    """A made-up service outside the run."""

    def __init__(self, world, family, kind=socket.SOCK_STREAM, name="service"):
        number, address = {"ipv4": (socket.AF_INET, ("127.0.0.1", 0)),
                           "ipv6": (socket.AF_INET6, ("::1", 0)),
                           "path": (socket.AF_UNIX, str(world.outside / name)),
                           "abstract": (socket.AF_UNIX, f"\0{world.root}/{name}")}[family]
        self.socket = socket.socket(number, kind | socket.SOCK_NONBLOCK)
        self.socket.bind(address)
        world.own(world.outside)
        if kind == socket.SOCK_STREAM:
            self.socket.listen()
        self.address = self.socket.getsockname()[:2] if "ip" in family else address
        self.text = ({"ipv4": "{}:{}", "ipv6": "[{}]:{}"}[family].format(*self.address)
                     if "ip" in family else address.replace("\0", "@"))

    def client(self, way="write"):
        return ["--", "python3", "-S", "client.py", int(self.socket.family), int(self.socket.type),
                way, repr(self.address)]

    def was_reached(self):
        with contextlib.suppress(BlockingIOError):
            self.socket.accept() if self.socket.type == socket.SOCK_STREAM else self.socket.recv(1)
            return True
        return False


@pytest.mark.parametrize("family", FAMILIES)
def test_a_service_is_blocked_until_it_is_listed_and_its_neighbour_stays_blocked(world, family):
    tests, development = Service(world, family), Service(world, family, name="other")
    result, report = world.report("run", *tests.client())
    assert_caught(result, report, tests.text)
    assert report["blocked"][0]["operation"] == "connect" and not tests.was_reached()
    follow_advice(world, result)
    assert assert_passed(world.run(*tests.client())) == "ok\n" and tests.was_reached()
    assert_caught(*world.report("run", *development.client()), development.text)
    assert not development.was_reached()


@pytest.mark.parametrize("way", ["sendto", "sendmsg", "write"])
@pytest.mark.parametrize("family", FAMILIES)
def test_no_datagram_is_delivered(world, family, way):
    service = Service(world, family, socket.SOCK_DGRAM)
    assert_caught(*world.report("run", *service.client(way)), service.text)
    assert not service.was_reached()
    assert_passed(world.run("--connect", service.text, *service.client(way)))
    assert service.was_reached()


@one_user
@pytest.mark.parametrize("entry", ["localhost", "localhost:{port}", "127.0.0.1", "{name}:{port}"])
def test_a_host_can_be_listed_by_name_and_for_any_port(world, entry):
    service = Service(world, "ipv4")
    service.address = ("0.0.0.0", service.address[1])
    name = subprocess.run(["getent", "hosts", "127.0.0.1"], capture_output=True, text=True,
                          check=True).stdout.split()[-1].upper()
    assert_passed(world.run("--connect", entry.format(port=service.address[1], name=name),
                            *service.client()))
    assert service.was_reached()


@pytest.mark.parametrize("family", FAMILIES[:3])
def test_a_local_address_with_no_listener_fails_no_run(world, family):
    service = Service(world, family)
    client = service.client()
    service.socket.close()
    result = world.run(*client)
    assert (result.returncode, result.stdout, result.stderr) == (0, "ECONNREFUSED\n", "")


@one_user
def test_a_udp_connect_by_itself_fails_no_run(world):
    result = world.run(*Service(world, "ipv4", socket.SOCK_DGRAM).client("connect"))
    assert (result.returncode, result.stdout, result.stderr) == (0, "ok\n", "")


def test_the_runs_own_servers_are_reached_in_silence(world):
    world.write("own.py", """
        import os, socket
        from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOCK_STREAM
        places = [(AF_INET, ("127.0.0.1", 0)), (AF_INET, ("", 0)), (AF_INET6, ("::1", 0)),
                  (AF_UNIX, os.environ["TMPDIR"] + "/s{}"), (AF_UNIX, "out/s{}"), (AF_UNIX, "")]
        os.mkdir("out")
        for kind in SOCK_STREAM, SOCK_DGRAM:
            for family, address in places:
                server, client = socket.socket(family, kind), socket.socket(family, kind)
                server.bind(address.format(kind) if family == AF_UNIX else address)
                if kind == SOCK_STREAM:
                    server.listen()
                if os.fork() == 0:
                    client.connect(server.getsockname())
                    os._exit(client.send(b"x") - 1)
                assert os.wait()[1] == 0, (family, kind, address)
                data, sender = (server.accept()[0] if kind == SOCK_STREAM else server).recvfrom(1)
                if kind == SOCK_DGRAM and family != AF_UNIX:
                    server.sendto(data, sender)
                    assert client.recv(1) == b"x"
        both = socket.create_server(("", 0), family=AF_INET6, dualstack_ipv6=True)
        for host in "localhost", "127.0.0.1", "::1":
            socket.create_connection((host, both.getsockname()[1]))
        unbound = socket.socket()
        unbound.listen()
        socket.create_connection(unbound.getsockname())
    """)
    result = world.run("--write", "out/", "--", "python3", "own.py")
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.users("root")
def test_another_machine_is_blocked_and_a_resolver_is_not(world):
    """In a network namespace, where a made-up subnet is routed to nowhere."""
    need(os.path.exists("/usr/bin/ip") or os.path.exists("/sbin/ip"), "iproute2")
    resolvers = world.write(world.outside / "resolv.conf", "nameserver 198.51.100.53\n")
    words = ["unshare", "-nm", "sh", "-ec", f"""PATH=$PATH:/sbin; ip link set lo up
        ip link add v type veth peer name w; ip address add 198.51.100.1/24 dev v; ip link set v up
        mount --bind {resolvers} /etc/resolv.conf; exec "$@" """, "sh", *world.launcher()]
    world.launcher = lambda: words

    def run(kind, way, host, port):
        return world.report("run", "--", "python3", "-S", "client.py", int(socket.AF_INET),
                            int(kind), way, repr((f"198.51.100.{host}", port)))

    assert_caught(*run(socket.SOCK_STREAM, "connect", 7, 443), "198.51.100.7:443")
    assert_caught(*run(socket.SOCK_DGRAM, "sendto", 7, 53), "198.51.100.7:53")
    assert_caught(*run(socket.SOCK_DGRAM, "write", 53, 8125), "198.51.100.53:8125")
    assert assert_passed(run(socket.SOCK_DGRAM, "write", 53, 53)[0]) == "ok\n"
    assert assert_passed(run(socket.SOCK_DGRAM, "connect", 7, 9)[0]) == "ok\n"
    assert assert_passed(run(socket.SOCK_STREAM, "connect", 1, 80)[0]) == "ECONNREFUSED\n"


def test_a_test_that_posts_to_a_url_from_dotenv_is_named_until_that_is_hidden(world):
    pager = Service(world, "ipv4")
    world.write(".env", str(pager.address[1]))
    world.write("test_page.py", """
        import contextlib, socket
        def test_page():
            with contextlib.suppress(OSError):
                socket.create_connection(("127.0.0.1", int(open(".env").read())))
    """)
    pytest_command = ["--", "python3", "-m", "pytest", "-q"]
    result, report = world.report("run", *pytest_command)
    assert_caught(result, report, pager.text)
    assert report["blocked"][0]["test"] == "test_page.py::test_page" and "1 failed" in result.stdout
    assert "1 passed" in assert_passed(world.run("--hide", ".env", *pytest_command))
    assert not pager.was_reached()


@one_user
@pytest.mark.parametrize("more", ["for _ in range(280): client.send(b'x' * 1000)",
                                  "for _ in range(10): connected()"], ids=["bytes", "sockets"])
def test_a_blocked_datagram_is_reported_whatever_follows(world, more):
    service = Service(world, "ipv4", socket.SOCK_DGRAM)
    world.write("busy.py", f"""
        import contextlib, socket
        def connected():
            client = socket.socket(type=socket.SOCK_DGRAM)
            client.connect({service.address})
            return client
        client = connected()
        client.send(b"x")
        with contextlib.suppress(OSError):
            {more}
    """)
    assert_caught(*world.report("run", "--", "python3", "-S", "busy.py"), service.text)
    assert not service.was_reached()


@one_user
def test_multicast_on_loopback_is_the_runs_own(world):
    world.write("group.py", """
        from socket import *
        group, loopback = "239.1.2.3", inet_aton("127.0.0.1")
        server, client = socket(type=SOCK_DGRAM), socket(type=SOCK_DGRAM)
        server.bind(("", 0))
        server.setsockopt(IPPROTO_IP, IP_ADD_MEMBERSHIP, inet_aton(group) + loopback)
        client.setsockopt(IPPROTO_IP, IP_MULTICAST_IF, loopback)
        client.sendto(b"x", (group, server.getsockname()[1]))
        print(server.recv(1))
    """)
    result = world.run("--", "python3", "-S", "group.py")
    assert (result.returncode, result.stdout, result.stderr) == (0, "b'x'\n", "")


@pytest.mark.hosts("namespaces")
@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM],
                         ids=lambda kind: kind.name)
def test_a_private_network_closes_sockets_that_have_a_path(world, kind):
    service = Service(world, "path", kind)
    result = world.run("--network", "private", *service.client())
    assert result.stdout == "ECONNREFUSED\n" and not service.was_reached()


@one_user
def test_a_message_queue_from_outside_is_out_of_reach_or_a_stated_gap(world):
    queue = world.bare("ipcmk", "--queue").stdout.split()[-1]
    try:
        result, report = world.report("run", "--", "ipcs", "--queues", "--id", queue)
    finally:
        assert_passed(world.bare("ipcrm", "--queue-id", queue))
    reached = f"msqid={queue}" in result.stdout
    assert reached == (report["backend"] == "landlock")
    assert reached == any("message queues" in gap for gap in report["gaps"])
