"""`make test-slurm`: a project run on a private one-node SLURM gives what a local run gives.

It needs Debian's slurmctld, slurmd, slurm-client and munge. The cluster lives in a temporary folder with its
own key and ports, so an existing SLURM set-up is neither read nor changed.
"""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from projects import QUICK, ROOT, make_project, outcome, record, run, write_manifest

CONFIG = """
ClusterName=enginediag
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=86400
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""
CLIENTS = ("sbatch", "srun", "squeue", "scancel", "sinfo", "scontrol", "sacct", "sacctmgr", "sshare")


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    assert path, f"{name} is missing. Install slurmctld, slurmd, slurm-client and munge."
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(ready):
    deadline = time.monotonic() + 60
    while not ready():
        assert time.monotonic() < deadline, "the test cluster does not respond"
        time.sleep(0.2)


@pytest.fixture
def cluster(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        home, daemons = Path(folder), []
        conf, key = home / "slurm.conf", home / "munge.key"
        for name in ("state", "spool", "bin"):
            (home / name).mkdir()
        host, ports = socket.gethostname().split(".")[0], (free_port(), free_port())
        conf.write_text(CONFIG.format(host=host, ports=ports, user=getpass.getuser(), home=home))
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        # The executor plugin drops SLURM_CONF, so each client is wrapped to set it again.
        for name in CLIENTS:
            (home / "bin" / name).write_text(
                f'#!/bin/sh\nSLURM_CONF={shlex.quote(str(conf))} exec {shlex.quote(program(name))} "$@"\n'
            )
            (home / "bin" / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{home / 'bin'}:{os.environ['PATH']}")
        monkeypatch.setenv("SLURM_CONF", str(conf))
        munge = [f"--{name}-file={home}/munge.{name}" for name in ("key", "pid", "seed", "log")]
        try:
            daemons.append(
                subprocess.Popen([program("munged"), "-Ff", f"--socket={home}/munge.socket", *munge])
            )
            wait_until((home / "munge.socket").exists)
            daemons += [
                subprocess.Popen([program(name), "-D", "-f", conf]) for name in ("slurmctld", "slurmd")
            ]
            wait_until(lambda: "idle" in subprocess.run(["sinfo"], capture_output=True, text=True).stdout)
            yield
            subprocess.run(["scancel", "--partition", "main"])
            wait_until(lambda: not subprocess.check_output(["squeue", "--noheader"]))
        finally:
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()


def test_slurm_gives_the_results_of_a_local_run(cluster, tmp_path):
    local, remote = tmp_path / "local", tmp_path / "slurm"
    rows = make_project(local, QUICK)
    write_manifest(local, [*rows, record(local, "worn", 7) | {"label": ""}])
    shutil.copytree(local, remote)
    without_accounting = ["--slurm-no-account", "--slurm-status-command", "squeue"]
    polling = ["--slurm-init-seconds-before-status-checks", "3", "--seconds-between-status-checks", "2"]
    jobs = run(remote, "--profile", ROOT / "profiles/slurm", *without_accounting, *polling, cores=4)
    submitted = subprocess.check_output(
        ["squeue", "--noheader", "--states=all", "--format=%T,%C"], text=True
    ).split()
    print(f"{jobs.total()} jobs in {len(submitted)} submissions")
    assert set(submitted) == {"COMPLETED,1"} and jobs["fit"] < len(submitted) < jobs.total()
    run(local)
    assert outcome(remote) == outcome(local)
