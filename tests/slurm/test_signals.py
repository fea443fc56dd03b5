"""However a job is stopped, its program gets one SIGTERM and the time to save, whichever way Slurm tracks processes."""

import contextlib
import json
from pathlib import Path

import pytest

from support import Cluster, needs, wait_for, write

pytestmark = pytest.mark.cluster

GRACE = 50  # the cluster's KillWait
# It takes longer to save than mpirun allows by itself, and then needs its log, its files and a new process.
SAVER = """
    import os, signal, subprocess, sys, time
    who = os.environ.get("RANK") or os.environ["NODE_RANK"]
    if "mpi" in sys.argv:
        from mpi4py import MPI
    signals = []
    for number in (signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, lambda number, _: signals.append(signal.Signals(number).name))
    open(f"up-{who}", "w").close()
    while not signals:
        if who == "1" and os.path.exists("fail"):
            os._exit(3)
        time.sleep(0.05)
    time.sleep(float(os.environ.get("SAVE_SECONDS", 3)))
    subprocess.run(["true"], check=True)
    print("saving", flush=True)
    with open(f"saved-{who}", "w") as file:
        file.write(" ".join(signals))
    os._exit(0)
    """
MPIRUN_SITE = "mpi: mpirun\nnodes: [{gpus: 4, cpus: 16}]\ndetect: {hostname: login}\n"
LINES = "echo starting\npython saver.py 2>&1 | tee -a log-$NODE_RANK | sed -u s/^/:/\ntouch went-on\n"
WAYS = {
    "ranks": {},
    "list": {"command": ["python", "saver.py"]},
    "lines": {"command": LINES},
    "background": {"command": "python saver.py &\nwait\ntouch went-on"},
    "wrapper": {"command": "bash wrapper.sh"},
    "node": {"launcher": "node"},
    "torchrun": {"launcher": "torchrun"},
    "pmix": {"launcher": "mpi", "command": "python saver.py mpi"},
    "mpirun": {"launcher": "mpi", "command": "python saver.py mpi", "site": "./mpirun.yaml"},
}
LAUNCHERS = ["ranks", "node", "torchrun", "pmix", "mpirun"]
PREEMPTION = f"""
KillWait={GRACE}
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=cancels Nodes=ALL PriorityTier=1 PreemptMode=CANCEL
PartitionName=graceful Nodes=ALL PriorityTier=1 PreemptMode=CANCEL GraceTime=20
PartitionName=requeues Nodes=ALL PriorityTier=1 PreemptMode=REQUEUE
PartitionName=urgent Nodes=ALL PriorityTier=9 PreemptMode=OFF
"""


@pytest.fixture(scope="module", params=["cgroup", "linuxproc"])
def tracked(request):
    with Cluster(nodes=2, tracking=request.param, extra=PREEMPTION) as cluster:
        yield cluster


@pytest.fixture
def slurm(tracked, tmp_path):
    with contextlib.closing(tracked.runner(tmp_path)) as runner:
        yield runner
    tracked.reset()


def start(slurm, way, *words):
    if "mpi" in str(WAYS[way]):
        needs("mpirun")
    write("saver.py", SAVER)
    write("wrapper.sh", "python saver.py\ntouch went-on\n")
    write("mpirun.yaml", MPIRUN_SITE)
    write("job.yaml", json.dumps({"nodes": 2, "ranks_per_node": 1, "command": "python saver.py"} | WAYS[way]))
    result = slurm("run", "job.yaml", "--detach", "--json", *words)
    assert result.code == 0, result
    wait_for(lambda: len(list(Path().glob("up-*"))) == 2, timeout=90)
    return result.json


def ended(slurm, run):
    slurm("logs", run["run_dir"], "--follow")
    attempt = Path(run["run_dir"], "attempt-0")
    with contextlib.suppress(AssertionError):  # the caller's assertion then says what is missing
        wait_for(lambda: "\nend " in (attempt / "batch.records").read_text(), timeout=GRACE + 5)
    return slurm("status", run["run_dir"], "--json").json


def assert_saved(run, ranks=(0, 1), signal="SIGTERM", slurm_repeats=False):
    """Slurm signals twice at a time limit or a requeue, and under linuxproc nothing stands between it and a program."""
    attempt = Path(run["run_dir"], "attempt-0")
    files = [*attempt.glob("*.log"), *attempt.glob("*.records"), attempt.parent / "job.log"]
    story = "\n".join(f"--- {path.name}\n{path.read_text()}" for path in files)
    saved = {path.name: path.read_text() for path in Path().glob("saved-*")}
    if slurm_repeats:
        saved = {name: text.replace("SIGTERM SIGTERM", "SIGTERM") for name, text in saved.items()}
    assert saved == {f"saved-{rank}": signal for rank in ranks}, story
    assert story.count("saving") == len(ranks), story
    assert story.count("\nstart time") == story.count("\nexit time") + story.count("\nend time"), story


@pytest.mark.parametrize("way", WAYS)
def test_a_cancel(slurm, way):
    run = start(slurm, way)
    slurm.exec("scancel", run["job_id"])
    assert ended(slurm, run)["state"] == "cancelled"
    assert_saved(run)
    assert not Path("went-on").exists()


@pytest.mark.parametrize("way", ["ranks", "torchrun", "mpirun"])
def test_a_cancel_in_a_container(slurm, host_image, way):
    seconds = 33 if way == "torchrun" else 6  # by itself, torchrun allows 30
    run = start(slurm, way, *host_image.overrides, f"env.SAVE_SECONDS={seconds}")
    slurm("cancel", run["run_dir"])
    assert ended(slurm, run)["state"] == "cancelled"
    assert_saved(run)


@pytest.mark.parametrize("way", LAUNCHERS)
def test_a_peers_failure(slurm, way):
    # Slurm's PMIx plug-in itself kills the step when a rank dies between MPI_Init and MPI_Finalize.
    run = start(slurm, way, *["command=python saver.py"] * (way == "pmix"))
    Path("fail").touch()
    status = ended(slurm, run)
    assert (status["state"], status["exit_code"]) == ("failed", 3), status
    assert_saved(run, ranks=[0])


@pytest.mark.parametrize("way", ["lines", "torchrun", "mpirun"])
def test_a_cancel_in_a_held_allocation(slurm, way):
    job = slurm("alloc", "nodes=2", "--json").json["job_id"]
    run = start(slurm, way, "--jobid", job, "env.SAVE_SECONDS=6")
    slurm("cancel", run["run_dir"])
    assert ended(slurm, run)["state"] == "cancelled"
    assert_saved(run)
    assert slurm.exec("squeue", "-h", "-j", job, "-o", "%T").out.strip() == "RUNNING"


def test_the_time_limit(slurm, tracked):
    run = start(slurm, "lines")
    slurm.exec("scontrol", "update", f"JobId={run['job_id']}", "EndTime=now+2")
    status = ended(slurm, run)
    assert (status["state"], status["reason"]) == ("failed", "it reached its time limit")
    assert_saved(run, slurm_repeats=tracked.tracking == "linuxproc")


def preempt(slurm):
    result = slurm.exec("sbatch", "--partition=urgent", "--nodes=2", "--exclusive", "--wrap=true")
    assert result.code == 0, result


@pytest.mark.parametrize(
    ("way", "partition"), [("lines", "cancels"), ("ranks", "graceful"), ("mpirun", "graceful")]
)
def test_preemption(slurm, way, partition):
    run = start(slurm, way, "slurm.exclusive=true", f"slurm.options=[--partition={partition}]")
    preempt(slurm)
    status = ended(slurm, run)
    assert (status["state"], status["reason"]) == ("failed", "it was preempted")
    assert_saved(run)
    assert slurm("doctor", run["run_dir"], "--json").json["category"] == "preempted"


@pytest.mark.parametrize("partition", ["requeues", "graceful"])
def test_a_preempted_job_restarts(slurm, tracked, partition):
    command = "command=[ $MUSTER_ATTEMPT = 1 ] || python saver.py"
    run = start(
        slurm, "ranks", "slurm.exclusive=true", f"slurm.partition={partition}", "restart.max=2", command
    )
    preempt(slurm)
    status = ended(slurm, run)
    assert [entry["category"] for entry in status["history"]] == ["preempted", "none"], status
    assert status["state"] == "completed"
    assert_saved(run, slurm_repeats=tracked.tracking == "linuxproc")


@pytest.mark.parametrize(("way", "option", "name"), [("lines", "USR1", "USR1"), ("mpirun", "B:15", "TERM")])
def test_a_program_that_stops_at_slurms_warning_is_not_completed(slurm, way, option, name):
    run = start(slurm, way, "time=10m", f"slurm.options=[--signal={option}@120]")
    after = slurm(
        "run", "--detach", "--json", "name=next", "--after", run["run_dir"], "--", "touch", "next"
    ).json
    slurm.exec("scontrol", "update", f"JobId={run['job_id']}", "TimeLimit=2")
    status = ended(slurm, run)
    assert (status["state"], "warned of its time limit" in status["reason"]) == ("failed", True), status
    assert_saved(run, signal=f"SIG{name}")
    wait_for(lambda: slurm("status", after["run_dir"], "--json").json["state"] == "failed")
    assert not Path("next").exists()


def test_a_signal_from_the_user_reaches_the_program_once(slurm):
    run = start(slurm, "lines")
    slurm.exec("scancel", "--signal=USR1", run["job_id"])
    status = ended(slurm, run)
    assert (status["state"], "soon after it was sent SIGUSR1" in status["reason"]) == ("failed", True), status
    assert_saved(run, signal="SIGUSR1")


@pytest.mark.parametrize("way", ["lines", "mpirun"])
def test_a_sigterm_to_the_batch_step_and_its_children(cluster, tmp_path, way):
    """Only under cgroup tracking: linuxproc hands it to srun too, which then kills the tasks."""
    slurm = cluster.runner(tmp_path)
    run = start(slurm, way, "env.SAVE_SECONDS=1")
    slurm.exec("scancel", "--full", "--signal=TERM", run["job_id"])
    assert ended(slurm, run)["state"] == "cancelled"
    assert_saved(run)
