"""Ray nodes that share a kernel and nothing else: each has its own network, mounts, host name and processes."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

import rfc
from tests.engine.cluster import victims

ADDRESSES = {"head": "10.77.0.1", "worker": "10.77.0.2"}
PATIENCE = 400  # seconds, for any one step
_UNSHARE = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
# `ray start` for a joining node. The command itself needs RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=1; all else keeps 0.
_JOIN = """
from types import SimpleNamespace
from ray.scripts import scripts
scripts.ray_constants = SimpleNamespace(**vars(scripts.ray_constants) | {"ENABLE_RAY_CLUSTER": True})
scripts.main()
"""
_GET = """
import http.client, json, sys
connection = http.client.HTTPConnection("127.0.0.1", 8265, timeout=60)
connection.request("GET", sys.argv[1], headers=json.loads(sys.argv[2]))
response = connection.getresponse()
print(json.dumps([response.status, response.read().decode()]))
"""


def obstacle():
    """Why no nodes can be made here, or None."""
    if sys.platform != "linux" or os.geteuid() != 0:
        return "needs root on Linux, to make namespaces"
    missing = [tool for tool in ("unshare", "nsenter", "ip", "mount", "hostname") if not shutil.which(tool)]
    if missing:
        return f"needs {', '.join(missing)}"
    if not find_spec("aiohttp_cors"):
        return "needs the cluster extra"
    trial = subprocess.run([*_UNSHARE, "ip", "link", "add", "type", "veth"], capture_output=True, text=True)
    return f"cannot make namespaces and links: {trial.stderr.strip()}" if trial.returncode else None


def require():
    reason = obstacle()
    if reason:
        (pytest.fail if os.environ.get("RFC_REQUIRE_CLUSTER") else pytest.skip)(reason)


def project_in(folder):
    """What a user would submit: rfc and their own clusterers."""
    project = folder / "project"
    shutil.copytree(Path(rfc.__file__).parent, project / "rfc", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(victims.__file__, project / "cluster_victims.py")
    return project


class Node:
    """It lasts until it is killed, or the process that made it ends."""

    def __init__(self, name, folder, environment):
        self.name, self._folder, self._environment = name, folder / name, environment
        self._holder = subprocess.Popen(
            [*_UNSHARE, "bash", "-c", "echo; read"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._holder.stdout.readline()
        (self.init,) = psutil.Process(self._holder.pid).children()
        (self._folder / "ray").mkdir(parents=True)
        hosts = self._folder / "hosts"  # so that no name is looked up
        hosts.write_text("127.0.0.1 localhost\n" + "".join(f"{ip} {host}\n" for host, ip in ADDRESSES.items()))
        self.run("hostname", name)
        self.run("mount", "--bind", hosts, "/etc/hosts")
        self.run("mkdir", "-p", "-m", "777", "/tmp/ray")  # as Ray makes it, for every user
        self.run("mount", "--bind", self._folder / "ray", "/tmp/ray")
        self.hide("/dev/shm")
        self.hide(Path(rfc.__file__).parent)  # only a job's working folder brings it
        self.run("ip", "link", "set", "lo", "up")
        self.run("ip", "address", "add", ADDRESSES[name], "dev", "lo")  # it must outlast the link

    def start(self, *command, log):
        """The command's process. Its output goes to the file `log`, since Ray's daemons would hold a pipe open."""
        with log.open("w") as output:
            return subprocess.Popen(
                ["nsenter", f"--target={self.init.pid}", "--net", "--mount", "--uts", "--pid", *map(str, command)],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # Linux shares the cores between sessions, and Ray's agent has 15 s to start
            )

    def run(self, *command):
        log = self._folder / f"{Path(command[0]).name}.log"
        status = self.start(*command, log=log).wait(PATIENCE)
        assert status == 0, log.read_text()
        return log.read_text()

    def hide(self, folder):
        self.run("mount", "-t", "tmpfs", "tmpfs", folder)

    def start_ray(self, *options):
        self.run(
            *(["ray"] if "--head" in options else [sys.executable, "-c", _JOIN]),
            *("start", f"--node-ip-address={ADDRESSES[self.name]}", "--object-store-memory=100000000"),
            *("--disable-usage-stats", *options),
        )

    def attempts_to_leave(self):
        """How often its processes have tried an address to which there is no route, as the kernel counts."""
        net = Path(f"/proc/{self.init.pid}/net")
        names, values = (line.split() for line in (net / "snmp").read_text().splitlines()[:2])
        return int(values[names.index("OutNoRoutes")])

    def kill(self):
        """When its first process ends, the kernel sends SIGKILL to all the others. The link goes with the last."""
        self._holder.stdin.close()
        self._holder.stdout.close()
        self._holder.wait(PATIENCE)


class Cluster:
    """A head and a worker with a link between them and no other route. Ray is not started yet."""

    def __init__(self, folder, stack, **variables):
        self.token = secrets.token_hex(32)
        home = folder / "home"
        home.mkdir()
        (home / "ray_bootstrap_config.yaml").write_text("{}")  # or the head asks three clouds' metadata addresses
        environment = {
            name: value
            for name, value in os.environ.items()
            if name not in ("PYTHONPATH", "RFC_DATA") and not name.lower().endswith("_proxy")
        }
        environment |= variables | {
            "HOME": str(home),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": self.token,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # no look-up of a route to a public address
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",  # a head reports that it reports nothing
            # These save time: a lost node is noticed sooner, and no process is started that a job could not use.
            "RAY_health_check_period_ms": "1000",
            "RAY_enable_worker_prestart": "0",
            "RAY_prestart_worker_first_driver": "0",
            # And these allow for a busy machine.
            "RAY_worker_register_timeout_seconds": str(PATIENCE),
            "RAY_DASHBOARD_STARTUP_TIMEOUT_S": str(PATIENCE),
            "RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT": str(PATIENCE),
        }
        self.nodes = []
        for name in ADDRESSES:
            self.nodes.append(Node(name, folder, environment))
            stack.callback(self.nodes[-1].kill)
        self.head, self.worker = self.nodes
        ends = [("name", "eth0", "netns", str(node.init.pid)) for node in self.nodes]
        subprocess.run(["ip", "link", "add", *ends[0], "type", "veth", "peer", *ends[1]], check=True)
        for node in self.nodes:
            node.run("ip", "address", "add", f"{ADDRESSES[node.name]}/30", "dev", "eth0")
            node.run("ip", "link", "set", "eth0", "up")

    def get(self, path, token):
        """The status and text of the jobs API's answer."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return json.loads(self.head.run(sys.executable, "-S", "-c", _GET, path, json.dumps(headers)))

    def pending_bundles(self):
        """What an autoscaler would add nodes for."""
        status, text = self.get("/api/v0/placement_groups?detail=1", self.token)
        groups = json.loads(text)["data"]["result"]["result"] if status == 200 else []
        return [each["unit_resources"] for group in groups if group["state"] == "PENDING" for each in group["bundles"]]


class Job:
    """The documented command, given in the project's folder."""

    def __init__(self, cluster, project, name, arguments):
        self._log = project.parent / f"{name}.log"
        command = f"ray job submit --address http://127.0.0.1:8265 --working-dir . -- python -m rfc {arguments}"
        self.process = cluster.head.start("env", "-C", project, *command.split(), log=self._log)

    @property
    def output(self):
        return self._log.read_text()

    def runs_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        found = condition()
        while not found:
            assert self.process.poll() is None, self.output
            assert time.monotonic() < deadline, self.output
            time.sleep(0.5)
            found = condition()
        return found

    def wait(self):
        return self.process.wait(PATIENCE)
