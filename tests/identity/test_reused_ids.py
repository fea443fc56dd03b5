"""After a cluster's ids have started again, an old run's id is somebody else's job."""

import shutil
from pathlib import Path

import pytest

from support import Cluster, needs, wait_for

pytestmark = pytest.mark.cluster

SLEEPER = ("gpus=1", "command=touch $MUSTER_RUN_DIR/up; sleep 300")


def test_other_jobs_with_the_ids_of_old_runs_are_not_ended(tmp_path):
    with Cluster(2) as cluster:
        slurm = cluster.runner(tmp_path)
        for folder in ("first", "second", "one/run"):
            slurm("run", "--detach", "--run-dir", folder, "name=old", *SLEEPER)
        slurm("render", "name=old", *SLEEPER, "-o", "job.sbatch")
        slurm.exec("sbatch", "job.sbatch")
        assert slurm("alloc", "gpus=1", "--json").json["job_id"] == "5"
        slurm("run", "--detach", "--jobid", 5, *SLEEPER)
        wait_for(lambda: len(list(Path().glob("muster-runs/*/up"))) == 5)
        old = [path.resolve() for path in Path("muster-runs").glob("*/")]

        cluster.forget_jobs()
        elsewhere = {"MUSTER_RUNS_DIR": "other-runs"}
        slurm.exec("sbatch", "--job-name=old", "--wrap", "sleep 300")
        slurm.exec("salloc", "--no-shell", "--job-name=old")
        slurm("run", "--detach", "--run-dir", "two/run", "name=old", *SLEEPER, env=elsewhere)
        slurm.exec("sbatch", "job.sbatch", env=elsewhere)
        slurm.exec("salloc", "--no-shell")
        assert [slurm("cancel", run, "--json").json["state"] for run in old] == ["failed"] * 5
        result = slurm("alloc", "--release", 5)
        assert result.code == 2 and "given out again" in result.err, result
        jobs = slurm.exec("squeue", "--noheader", "--states=PD,R", "--format=%i").out.split()
        assert sorted(jobs) == list("12345")


def test_an_allocation_that_has_an_old_ones_id_can_be_released(tmp_path):
    with Cluster(1) as cluster:
        slurm = cluster.runner(tmp_path)
        first = slurm("alloc", "gpus=1", "--json").json
        cluster.forget_jobs()
        assert slurm("alloc", "gpus=1", "--json").json == first
        assert slurm("alloc", "--release", first["job_id"]).code == 0
        wait_for(lambda: not slurm.exec("squeue", "--noheader").out)


def test_a_script_submitted_by_hand_is_known_under_any_name_and_after_a_requeue(slurm):
    slurm("render", *SLEEPER, "restart.max=1", "-o", "job.sbatch")
    job = slurm.exec(
        "sbatch", "--parsable", "--job-name=my | näme", "--output=%x.log", "job.sbatch"
    ).out.strip()
    wait_for(lambda: list(Path().glob("muster-runs/*/up")))
    slurm.exec("scontrol", "update", f"JobId={job}", "JobName=renamed")
    assert slurm("status", "--json").json["state"] == "running"
    slurm.exec("scontrol", "update", f"JobId={job}", "JobName=my | näme")
    slurm.exec("scontrol", "requeuehold", job)
    wait_for(lambda: slurm.exec("squeue", "--noheader", "--format=%T").out == "PENDING\n")
    assert slurm("status", "--json").json["state"] == "pending"
    assert slurm("cancel", job, "--json").json["state"] == "cancelled"
    assert slurm.exec("squeue", "--noheader").out == ""


def test_a_run_directory_that_was_moved_keeps_its_job(slurm):
    slurm("run", "--detach", "--run-dir", "here", 'name=a "b"', "slurm.options=[--hold]", *SLEEPER)
    shutil.move("here", "there")
    assert slurm("status", "there", "--json").json["state"] == "pending"


def test_accounting_is_believed_only_of_the_runs_own_job(tmp_path):
    needs("slurmdbd", "mariadbd")
    with Cluster(1, accounting=True) as cluster:
        slurm = cluster.runner(tmp_path)
        slurm("run", "--detach", "slurm.options=[--hold]", *SLEEPER)
        cluster.forget_jobs()
        slurm.exec("sbatch", "--hold", "--wrap", "true")
        slurm.exec("scancel", 1)
        wait_for(lambda: "CANCELLED" in slurm.exec("sacct", "--jobs", 1).out, timeout=60)
        wait_for(lambda: "Invalid job id" in slurm.exec("squeue", "--jobs", 1).err, timeout=120)
        assert slurm("status", "--json").json["state"] == "failed"
