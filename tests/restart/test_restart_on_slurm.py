"""Requeueing on the real cluster."""

import re
import sys
from pathlib import Path

import pytest

from restart.test_restart_here import SAVER, categories
from support import wait_for, write

UNTIL_RESTARTED = "command=touch on-$SLURMD_NODENAME-$MUSTER_ATTEMPT; [ $MUSTER_ATTEMPT != 0 ] || sleep 600"


def submit_without_muster_on_the_nodes(slurm, *words):
    write("job.sbatch", slurm("render", "name=plain", *words).out.replace(sys.executable, "/absent/python"))
    return slurm.exec("sbatch", "--parsable", "job.sbatch").out.strip()


def the_end(slurm):
    wait_for(lambda: slurm("list", "--json").json)
    slurm("logs", "--follow", timeout=400)
    return slurm("status", "--json").json


def test_the_warning_reaches_torchruns_workers_in_a_sif_and_the_job_is_requeued(slurm, host_image):
    write("train.py", SAVER.replace('open("done", "w").close()', 'time.sleep(1); open("done", "w").close()'))
    # Slurm counts a minute, and the warning finds the ranks as soon as they have their handlers.
    job = [
        "nodes=2",
        "ranks_per_node=1",
        "launcher=torchrun",
        "time=2m",
        "restart.signal=USR1@100s",
        "command=python train.py",
    ]
    result = slurm("run", "--json", *host_image.overrides, *job, timeout=170)
    assert (result.json["state"], categories(result.json)[0]) == ("completed", "time-limit"), result
    assert [slurm("logs", "--attempt", 0, "--rank", rank).out for rank in (0, 1)] == ["warned\nsaved\n"] * 2
    assert "Restarts=0" not in slurm.exec("scontrol", "show", "job", result.json["job_id"]).out


@pytest.mark.parametrize("lost", ["node2", "node1"])
def test_a_lost_node_is_excluded_by_the_plain_script(slurm, lost):
    """node1 is the batch node."""
    submit_without_muster_on_the_nodes(slurm, "nodes=2", "ranks_per_node=1", "restart.max=2", UNTIL_RESTARTED)
    wait_for(lambda: Path("on-node1-0").exists() and Path("on-node2-0").exists())
    slurm.exec("scontrol", "update", f"NodeName={lost}", "State=DOWN", "Reason=drill")
    wait_for(
        lambda: (
            "outcome" in "".join(path.read_text() for path in Path().glob("muster-runs/*/*/batch.records"))
        )
    )
    slurm.exec("scontrol", "update", f"NodeName={lost}", "State=RESUME")
    status = the_end(slurm)
    assert (status["state"], categories(status)) == ("completed", ["node-failure", "none"])
    assert status["history"][0]["lost_nodes"] == [lost]
    assert not Path(f"on-{lost}-1").exists()


def test_cancel_between_two_attempts_and_scancel_end_it_for_good(slurm):
    for how in ("between", "scancel"):
        words = [f"name={how}", "ranks_per_node=1", "restart.max=3", f"command=touch {how}; sleep 600"]
        job = slurm("run", "--detach", "--json", *words).json["job_id"]
        wait_for(Path(how).exists)
        if how == "between":
            slurm.exec("scontrol", "requeue", job)
            wait_for(lambda: slurm("status", "--json").json["state"] == "pending")
            slurm("cancel", job)
        else:
            slurm.exec("scancel", job)
        status = the_end(slurm)
        assert (status["state"], status["attempts"]) == ("cancelled", 1), status


@pytest.mark.timeout(600)
def test_slurms_own_time_limit_from_the_plain_script(slurm):
    submit_without_muster_on_the_nodes(slurm, "ranks_per_node=1", "time=1m", "restart.max=1", UNTIL_RESTARTED)
    status = the_end(slurm)
    assert (status["state"], categories(status)) == ("completed", ["time-limit", "none"])


@pytest.mark.timeout(900)
def test_the_demo_survives_a_time_limit_a_cut_off_node_and_a_hang(slurm, cluster):
    slurm("init", "pytorch")
    trainer = Path("train.py").read_text()
    faults = """        attempt = os.environ["MUSTER_ATTEMPT"] if os.environ.get("DRILL") else ""
        time.sleep({"0": 0.5, "1": 0.2}.get(attempt, 0))
        if attempt == "2" and rank == 1 and step % 100 == 50:
            time.sleep(9999)
        # All ranks draw"""
    write("train.py", trainer.replace("        # All ranks draw", faults))
    job = [
        "job.yaml",
        "nodes=2",
        "ranks_per_node=1",
        "command=python train.py --steps 400",
        "env.OMP_NUM_THREADS=1",
    ]
    expected = slurm("run", *job, "--json", timeout=300).json["metrics"]["loss"]

    follower = slurm.popen(
        "run",
        *job,
        "name=drill",
        "env.DRILL=1",
        "time=3m",
        "restart.signal=USR1@130s",
        "watch.hang_after=30s",
    )
    wait_for(lambda: re.search(r"resumed from step.*\n.*step", slurm("logs", "drill").out), timeout=300)
    follower.kill()
    # So that on a slow machine no later attempt meets the limit too.
    slurm.exec("bash", "-c", "scontrol update JobId=$(squeue -ho %A) TimeLimit=30")
    cluster.cut(slurm.exec("bash", "-c", "scontrol show hostnames $(squeue -ho %N)").out.split()[1])
    status = the_end(slurm)
    assert categories(status) == ["time-limit", "node-failure", "hang", "none"], slurm("status")
    assert (status["state"], status["metrics"]["loss"]) == ("completed", expected)
