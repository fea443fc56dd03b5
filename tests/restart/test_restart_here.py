"""What is restarted and what is not, on this machine."""

from pathlib import Path

import pytest

import muster as api
from support import needs, wait_for, write

NETWORK = "echo 'NCCL WARN NET/IB : Got completion from peer 10.0.0.1<1> with status=12 opcode=0 len=0 vendor err 129'"
OOM = "echo 'torch.OutOfMemoryError: CUDA out of memory.'"
SAVER = """
    import os, signal, sys, time
    def save(*_):
        print("warned")
        time.sleep(0.5 * int(os.environ["RANK"]))
        print("saved")
        sys.exit(3)
    signal.signal(signal.SIGUSR1, save)
    if os.fork() == 0:  # a data loader, which must not be warned
        while os.getppid() != 1 and not os.path.exists("done"):
            time.sleep(0.1)
        os._exit(0)
    if os.environ["MUSTER_ATTEMPT"] == "0":
        time.sleep(60)
    open("done", "w").close()
    """


def categories(status):
    return [entry["category"] for entry in status["history"]]


def test_a_fault_that_passes_is_retried_with_its_logs_kept(muster):
    command = f"echo attempt $MUSTER_ATTEMPT; [ $MUSTER_ATTEMPT = 2 ] || {{ {NETWORK}; exit 1; }}"
    result = muster("run", "--json", "restart.max=5", f"command={command}")
    assert (result.json["state"], result.json["attempts"]) == ("completed", 3), result
    assert categories(result.json) == ["network", "network", "none"]
    assert all(f"[0] attempt {number}" in result.err for number in range(3))
    assert muster("doctor", "--attempt", "1", "--json").json["category"] == "network"
    assert muster("logs", "--attempt", "1", "--rank", "0").out.startswith("attempt 1\n")
    assert "ENDED BY" in muster("status").out


@pytest.mark.parametrize(
    ("words", "attempts", "why"),
    [
        (["restart.max=5", f"command={OOM}; exit 1"], 1, "gpu-oom is not in restart.when"),
        (["restart.max=5", "command=python -c 1/0"], 1, "user-code is not in restart.when"),
        (["restart.max=1", "restart.when=gpu-oom", f"command={OOM}; exit 1"], 2, "restart.max is 1"),
        (
            [
                "restart.max=9",
                r"metrics.step=at 7 step (\d+)",
                f"command=echo at 7 step $((9 - MUSTER_ATTEMPT)); {NETWORK}; exit 1",
            ],
            4,
            "no progress",
        ),
    ],
)
def test_it_never_loops(muster, words, attempts, why):
    status = muster("run", "--json", *words).json
    assert (status["state"], status["attempts"]) == ("failed", attempts)
    assert why in status["reason"]


@pytest.mark.parametrize("launcher", ["ranks", "mpi"])
def test_the_warning_comes_once_with_time_to_save(muster, launcher):
    needs(*["mpirun"] * (launcher == "mpi"))
    write("train.py", SAVER)
    job = [
        "ranks_per_node=2",
        f"launcher={launcher}",
        "time=33s",
        "restart.signal=USR1@30s",
        "command=python train.py",
    ]
    result = muster("run", "--json", *job)
    assert categories(result.json) == ["time-limit", "none"], result
    assert [muster("logs", "--attempt", 0, "--rank", rank).out for rank in (0, 1)] == ["warned\nsaved\n"] * 2


def test_a_warned_program_that_exits_0_has_not_completed(muster):
    command = "trap 'exit 0' USR1; sleep 60 & wait"
    status = muster(
        "run", "--json", "time=31s", "restart.signal=USR1@30s", "restart.max=0", f"command={command}"
    ).json
    assert (status["state"], categories(status)) == ("failed", ["time-limit"])


def test_cancel_ends_it_for_good(muster):
    muster(
        "run",
        "--detach",
        "name=long",
        "restart.when=[unknown, time-limit]",
        "command=touch started; sleep 60",
    )
    wait_for(Path("started").exists)
    status = muster("cancel", "long", "--json").json
    assert (status["state"], status["attempts"]) == ("cancelled", 1)


def test_a_warning_that_would_come_at_once_is_an_error():
    job = api.Job(command="true", time="5m", restart={"signal": "USR1@5m"})
    assert [finding.code for finding in api.check(job)] == ["restart-signal"]
    assert api.check(job.override("time=1h")) == []
    with pytest.raises(api.MusterError, match="USR1@5m"):
        job.override("restart.signal=KILL@1m")
