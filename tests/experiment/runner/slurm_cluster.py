"""A real Slurm of one node, on loopback, that lives as long as a `with` block."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.helpers import wait_until

PROGRAMS = ("munged", "mungekey", "slurmctld", "slurmd", "sbatch")
CAN_START = os.geteuid() == 0 and all(map(shutil.which, PROGRAMS))


def _settings(folder):
    host = socket.gethostname().partition(".")[0]
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        ports = one.getsockname()[1], two.getsockname()[1]
    return {
        "ClusterName": "gauss",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmctldPort": ports[0],
        "SlurmdPort": ports[1],
        # Without this the daemons listen on every interface.
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "SlurmUser": "root",
        "AuthInfo": f"socket={folder}/munge.socket,cred_expire=5",
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "slurmctld.pid",
        "SlurmdPidFile": folder / "slurmd.pid",
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "MailProg": "/bin/true",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU_Memory",
        "SlurmdParameters": "config_overrides",
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000",
        "PartitionName": "main Nodes=ALL Default=YES",
    }


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


@contextmanager
def _daemon(*command):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


@contextmanager
def cluster(monkeypatch):
    with tempfile.TemporaryDirectory() as name, ExitStack() as daemons:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "spool").mkdir()
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "slurm.conf").write_text(
            "".join(f"{k}={v}\n" for k, v in _settings(folder).items())
        )
        monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))

        subprocess.run(["mungekey", "--create", f"--keyfile={folder}/munge.key"], check=True)
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        daemons.enter_context(
            _daemon("munged", "--foreground", f"--socket={folder}/munge.socket", *files)
        )
        wait_until((folder / "munge.socket").exists)
        daemons.enter_context(_daemon("slurmctld", "-D", "-c"))
        daemons.enter_context(_daemon("slurmd", "-D"))
        wait_until(lambda: "idle" in slurm("sinfo"))
        try:
            yield
        finally:
            slurm("scancel", "--partition=main")
            wait_until(lambda: not slurm("squeue", "--noheader"))
