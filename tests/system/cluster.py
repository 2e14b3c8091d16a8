"""A real Slurm of two nodes on 127.0.0.1, with its own munge, in a folder of its own."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from daemons import wait_until
from programs import TIMEOUT, preloading, run

NODES = ["n1", "n2"]

SETTINGS = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser={user}
SlurmdUser={user}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=1
ReturnToService=2
GresTypes=gpu
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]} CPUs=2 Gres=gpu:2
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]} CPUs=2
PartitionName=render Nodes=ALL Default=YES
PartitionName=closed Nodes=ALL State=DOWN
"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def descendants(pid):
    children = [
        int(one) for task in Path(f"/proc/{pid}/task").glob("*/children") for one in task.read_text().split()
    ]
    return children + [one for child in children for one in descendants(child)]


class Cluster:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="nr-slurm-"))
        self.folder.chmod(0o755)
        self.processes = {}
        self.on_loopback = preloading("localhost", self.folder)
        clean = {
            name: value for name, value in os.environ.items() if not name.startswith(("SLURM", "SBATCH"))
        }
        self.env = {
            **clean,
            "SLURM_CONF": str(self.folder / "slurm.conf"),
            "PATH": clean["PATH"] + ":/usr/sbin",
        }

    def start(self, name, *words):
        env = {**self.env, **self.on_loopback}
        with open(self.folder / f"{name}.log", "ab") as log:
            self.processes[name] = subprocess.Popen(words, env=env, stdout=log, stderr=log, cwd=self.folder)

    def start_node(self, node):
        self.start(node, "slurmd", "-D", "-N", node)

    def ask(self, *words):
        return run(*words, env=self.env).stdout.decode()

    def __enter__(self):
        folder = self.folder
        settings = SETTINGS.format(folder=folder, user=getpass.getuser(), ports=free_ports(3))
        (folder / "slurm.conf").write_text(settings)
        (folder / "gres.conf").write_text(f"NodeName=n1 Name=gpu File={folder}/gpu[0-1]\n")
        for name in ("gpu0", "gpu1"):
            (folder / name).symlink_to("/dev/null")
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        try:
            files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
            self.start(
                "munge", "munged", "-F", "-f", *(f"--{k}={folder}/munge.{v}" for k, v in files.items())
            )
            wait_until((folder / "munge.socket").exists)
            self.start("controller", "slurmctld", "-D")
            for node in NODES:
                self.start_node(node)
            wait_until(self.is_idle)
        except BaseException:
            print(*(log.read_text() for log in folder.glob("*.log")))
            self.stop()
            raise
        return self

    def is_idle(self):
        return self.ask("sinfo", "-hN", "-p", "render", "-o", "%t").split() == ["idle"] * len(NODES)

    def queue(self, form="%K %T"):
        return sorted(self.ask("squeue", "-h", "-r", "-o", form).splitlines())

    def processes_of(self, task):
        """The batch script of a running task, and all that it started."""
        (job,) = (line.split()[1] for line in self.queue("%K %A") if line.split()[0] == str(task))
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with contextlib.suppress(OSError):
                words = Path(f"/proc/{pid}/cmdline").read_text()
                if f"{self.folder}/" in words and f"job{int(job):05}/slurm_script" in words:
                    return [pid, *descendants(pid)]
        return []

    def cancel_all(self):
        self.ask("scancel", "--me")
        wait_until(lambda: not self.queue())

    def stop(self):
        for process in reversed(self.processes.values()):
            process.terminate()
            process.wait(TIMEOUT)
        shutil.rmtree(self.folder)

    def __exit__(self, *exception):
        try:
            self.cancel_all()
        finally:
            self.stop()
