"""Two clusters that share a file system, and have the same host names and the same job ids."""

import contextlib
import re
from pathlib import Path

import pytest

from muster.rundir.records import Record
from muster.schedulers.slurm import cluster as this_cluster
from support import Cluster, wait_for, write

pytestmark = pytest.mark.cluster

GATED = "command=touch $MUSTER_RUN_DIR/up; until [ -e go ]; do sleep 0.1; done"


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def queue(slurm):
    return slurm.exec("squeue", "--noheader", "--format=%i %T").out.splitlines()


@pytest.mark.parametrize("same_name", [False, True], ids=["another name", "the same name"])
def test_from_another_cluster_a_live_run_is_unknown_and_left_alone(tmp_path, same_name):
    with contextlib.ExitStack() as stack:
        first = stack.enter_context(Cluster(1))
        second = stack.enter_context(Cluster(1, extra=f"ClusterName={first.name}" * same_name))
        home, away = first.runner(tmp_path), second.runner(tmp_path)
        configs = (each.exec("scontrol", "show", "config").out for each in (home, away))
        assert len({re.search(r"ClusterName += (\S+)", text)[1] for text in configs}) == 2 - same_name

        home("run", "--detach", "name=queued", "gpus=1", GATED)
        home("render", "name=by-hand", "gpus=1", GATED, "-o", "job.sbatch")
        home.exec("sbatch", "job.sbatch")
        allocation = home("alloc", "gpus=1", "--json").json["job_id"]
        home("run", "--detach", "--jobid", allocation, "name=held", "gpus=1", GATED)
        for name in ("queued", "by-hand"):
            away.exec("sbatch", f"--job-name={name}", "--output=/dev/null", "--wrap", "sleep 300")
        away.exec("salloc", "--no-shell")
        wait_for(lambda: len(list(Path().glob("muster-runs/*/up"))) == 3)
        before = files_in("muster-runs")

        listed = away("list", "--json").json
        assert [(run["job_id"], run["state"]) for run in listed] == [(job, "unknown") for job in "123"]
        assert all(f"belongs to cluster {first.name}" in run["reason"] for run in listed)
        refused = [("cancel", run["run_dir"]) for run in listed]
        refused += [("resume", "queued"), ("doctor", "queued"), ("run", "--after", "queued", "--", "true")]
        for words in [*refused, ("alloc", "--release", allocation)]:
            result = away(*words)
            assert result.code == 2 and f"belongs to cluster {first.name}" in result.err, result
        assert files_in("muster-runs") == before
        assert sorted(queue(home)) == sorted(queue(away)) == [f"{job} RUNNING" for job in "123"]
        assert [run["state"] for run in home("list", "--json").json] == ["running"] * 3

        Path("go").touch()
        wait_for(lambda: [run["state"] for run in away("list", "--json").json] == ["completed"] * 3)


def test_a_sweep_leaves_the_points_of_another_cluster_alone(slurm, muster, tmp_path):
    words = ("sweep", write("job.yaml", "{command: sleep 300, gpus: 1}"), "env.X=1,2", "--json")
    slurm(*words, "--detach")
    with Cluster(1) as second:
        result = second.runner(tmp_path)(*words)
        assert (result.code, [point["state"] for point in result.json["points"]]) == (1, ["unknown"] * 2)
        assert queue(second.runner()) == []
    assert "this machine to none" in muster("status", "--json").json["reason"]


def test_a_run_whose_cluster_is_gone_for_good_can_be_given_up_and_resumed(slurm, tmp_path):
    with Cluster(1) as old:
        old.runner(tmp_path)("run", "--detach", "name=stranded", GATED)
        wait_for(lambda: list(Path().glob("muster-runs/*/up")))
    assert "muster cancel --force" in slurm("resume", "stranded").err
    assert slurm("cancel", "--force", "stranded", "--json").json["state"] == "cancelled"
    Path("go").touch()
    assert slurm("resume", "stranded", "--json").json["state"] == "completed"


def test_a_live_job_is_still_known_when_its_controller_has_moved(slurm):
    run = slurm("run", "--detach", "--json", GATED).json["run_dir"]
    records = Path(run, "client.records")
    records.write_text(records.read_text().replace("controller=login", "controller=old"))
    assert slurm("cancel", run, "--json").json["state"] == "cancelled"


@pytest.mark.parametrize(("up", "is_another"), [(1000, False), (500, True), (3000, True), (6000, False)])
def test_controllers_that_are_set_up_alike_differ_if_both_were_up_at_once(monkeypatch, up, is_another):
    monkeypatch.setenv("SLURM_CONF", "slurm.conf")
    monkeypatch.setattr(
        this_cluster, "cluster_fields", lambda: {"cluster": "c", "up": str(up), "asked": "9000"}
    )
    home = Record("created", {"cluster": "c", "up": "1000", "asked": "5000"})
    assert bool(this_cluster.why_elsewhere(home)) == is_another


def test_a_local_run_of_another_machine_with_this_host_name(muster):
    run = muster("run", "--detach", "--json", GATED).json["run_dir"]
    records = Path(run, "client.records")
    original = records.read_text()
    records.write_text(foreign := re.sub(r"machine=\S*", "machine=other", original))
    try:
        assert muster("status", "--json").json["state"] == "unknown"
        assert [muster(command, run).code for command in ("cancel", "resume")] == [2, 2]
        assert records.read_text() == foreign
    finally:
        records.write_text(original)
        assert muster("cancel", run, "--json").json["state"] == "cancelled"
