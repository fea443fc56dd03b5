"""A run in a held allocation whose batch shell is killed, as a login node may do to it."""

import os
import re
import signal
from pathlib import Path

import pytest

from support import needs, wait_for, write

GATED = "command=touch up-$RANK; until [ -e go ]; do sleep 0.1; done; exit $((RANK * $(cat go)))"
# Rank 0 stops at once, rank 1 takes its time to save, and rank 2 does not stop.
SAVERS = """command=case $RANK in
    1) trap 'sleep 2; touch saved; exit 0' TERM ;;
    2) trap '' TERM ;;
  esac
  touch up-$RANK; sleep 300 & wait"""


def orphan(slurm, *words):
    """Three ranks that have lost their shell. Returns the run's directory."""
    job = slurm("alloc", "nodes=3", "--json").json["job_id"]
    run = slurm("run", "--jobid", job, "--detach", "--json", "nodes=3", "gpus_per_node=1", *words).json[
        "run_dir"
    ]
    wait_for(lambda: len(list(Path().glob("up-*"))) == 3)
    os.kill(
        int(re.search(r"submitted .* pid=(\d+)", Path(run, "client.records").read_text())[1]), signal.SIGKILL
    )
    return run


@pytest.mark.parametrize(
    ("words", "code", "state", "reason"),
    [
        ([], 0, "completed", ""),
        ([], 3, "failed", "exited with status"),
        (["success=never printed"], 0, "failed", "every task exited 0, but"),
    ],
)
def test_it_runs_while_its_steps_do_and_ends_by_its_ranks_records(slurm, words, code, state, reason):
    run = orphan(slurm, GATED, *words)
    status = slurm("status", "--json").json
    assert (status["state"], status["reason"]) == (
        "running",
        "its batch shell was killed, and its tasks go on",
    )
    assert "still running" in slurm("resume", run).err
    write("going", str(code)).rename("go")
    slurm("logs", "--follow")
    status = slurm("status", "--json").json
    assert status["state"] == state and reason in status["reason"], status


@pytest.mark.parametrize("how", ["here", "from another login node", "mpirun"])
def test_it_can_be_cancelled_with_the_clusters_grace(slurm, cluster, tmp_path, how):
    words = []
    if how == "mpirun":
        needs("mpirun")
        site = write("site.yaml", "mpi: mpirun\nnodes: [{gpus: 4, cpus: 16}]\ndetect: {hostname: login}\n")
        words = ["--site", site, "launcher=mpi"]
    run = orphan(slurm, SAVERS, *words)
    there = cluster.runner(tmp_path, "node4") if how == "from another login node" else slurm
    assert there("status", "--json").json["state"] == "running"
    assert there("cancel", run, "--json").json["state"] == "cancelled"
    assert Path("saved").exists()
    wait_for(lambda: not slurm.exec("squeue", "--noheader", "--steps").out, timeout=5)
    assert slurm.exec("squeue", "--noheader", "--format=%T").out == "RUNNING\n"


def test_it_is_not_completed_when_its_ranks_stop_at_a_signal_from_the_user(slurm):
    orphan(slurm, "command=trap 'exit 0' USR1; touch up-$RANK; sleep 300 & wait")
    steps = slurm.exec("squeue", "--noheader", "--steps", "--format=%i %j").out.splitlines()
    (work,) = [step.split()[0] for step in steps if " muster-" in step and ":" not in step]
    slurm.exec("scancel", "--signal=USR1", work)
    slurm("logs", "--follow")
    status = slurm("status", "--json").json
    assert (status["state"], "every task exited 0, but" in status["reason"]) == ("failed", True), status
