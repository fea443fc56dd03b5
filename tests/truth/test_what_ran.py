"""What muster reports of a run is what happened in it."""

import shutil
import sys
from pathlib import Path

import pytest

from restart.test_resume_and_chains import git
from support import needs, wait_for, write

STEP = r"metrics.step=step (\d+)"
LIMIT = ["time=2s", "restart.max=6"]


def commit(text):
    write("code.txt", text)
    git("add", "code.txt")
    git("commit", "-qm", text)
    return git("rev-parse", "HEAD")


def test_each_attempt_has_the_commit_that_it_ran(slurm):
    needs("git")
    git("init", "-q")
    submitted = commit("submitted")
    status = slurm("run", "--detach", "--json", "slurm.options=[--hold]", "--", "false").json
    assert status["commit"] == submitted
    started = commit("started")
    slurm.exec("scontrol", "release", status["job_id"])
    slurm("logs", "--follow")
    assert slurm("status", "--json").json["commit"] == started
    resumed = commit("resumed")
    write("code.txt", "edited")
    status = slurm("resume", status["run_dir"], "slurm.options=null", "--json").json
    assert (status["commit"], status["dirty"]) == (resumed, True)
    assert [(each["commit"], each["dirty"]) for each in status["history"]] == [
        (started, False),
        (resumed, True),
    ]
    assert started[:12] in slurm("status").out


def test_a_program_that_never_resumes_is_said_to_and_is_not_repeated(muster):
    command = "command=seq -f 'step %g' 0 $((40 + MUSTER_ATTEMPT)); sleep 60"
    status = muster("run", "--json", *LIMIT, STEP, command).json
    assert (status["state"], status["attempts"]) == ("failed", 2)
    said = "attempt 1 began again from step 0, although attempt 0 had reached step 40"
    assert "does not resume" in status["reason"]
    assert said in status["reason"]
    diagnosis = muster("doctor", "--json").json
    assert said in diagnosis["summary"]
    assert ("checkpoint" in diagnosis["fix"], "`time`" in diagnosis["fix"]) == (True, False)


def test_it_is_also_said_after_a_resume(muster):
    muster("run", STEP, "command=seq -f 'step %g' 1 9; [ $MUSTER_ATTEMPT = 1 ]")
    status = muster("resume", "seq", "--json").json
    assert (status["state"], "began again from step 1" in status["reason"]) == ("completed", True)


@pytest.mark.parametrize(
    "steps",
    [
        "$((MUSTER_ATTEMPT * 30)) $((MUSTER_ATTEMPT * 30 + 40))",  # from a checkpoint that is ten steps old
        "1 20; seq -f 'step %g' 1 $((5 + MUSTER_ATTEMPT))",  # counted within each epoch
    ],
)
def test_a_program_that_resumes_is_left_alone(muster, steps):
    command = f"command=seq -f 'step %g' {steps}; [ $MUSTER_ATTEMPT = 2 ] || sleep 60"
    status = muster("run", "--json", *LIMIT, STEP, command).json
    assert (status["state"], status["attempts"], status["reason"]) == ("completed", 3, "")


HANDLER = """
    import signal, time
    def save(*_):
        {}
    signal.signal(signal.SIGTERM, save)
    signal.signal(signal.SIGUSR1, save)
    open("up", "w").close()
    time.sleep(60)
    """


@pytest.mark.parametrize(
    "words", [["time=3s"], ["time=33s", "restart.signal=USR1@30s", "restart.max=0"]], ids=["limit", "warning"]
)
def test_a_crash_in_the_save_handler_is_the_diagnosis(muster, words):
    write("train.py", HANDLER.format("print(modle)"))
    muster("run", *words, "--", "python", "train.py")
    diagnosis = muster("doctor", "--json").json
    assert (diagnosis["category"], diagnosis["ranks"]) == ("user-code", [0]), diagnosis
    assert "modle" in diagnosis["summary"]
    assert "`time`" not in diagnosis["fix"]


@pytest.mark.parametrize(
    "end",
    [
        "raise KeyboardInterrupt",
        "raise SystemExit(1)",
        "raise RuntimeError('Connection closed by peer [10.0.0.2]:4000')",
        "raise RuntimeError('DataLoader worker (pid 7) is killed by signal: Terminated. ')",
    ],
)
def test_a_way_of_stopping_is_no_crash(muster, end):
    write("train.py", HANDLER.format(end))
    muster("run", "time=2s", "--", "python", "train.py")
    assert muster("doctor", "--json").json["category"] == "time-limit"


def test_a_cancelled_run_whose_save_crashed_says_so(muster):
    write("train.py", HANDLER.format("print(modle)"))
    muster("run", "--detach", "--", "python", "train.py")
    wait_for(Path("up").exists)
    muster("cancel", "train")
    diagnosis = muster("doctor", "--json").json
    assert (diagnosis["category"], "may not have saved" in diagnosis["summary"]) == ("cancelled", True)


@pytest.mark.parametrize("python", ["/absent/python", shutil.which("false")], ids=["moved", "broken"])
def test_it_is_said_when_muster_cannot_start_on_the_batch_node(slurm, python):
    script = slurm("render", "restart.max=2", "--", "false").out
    slurm.exec("sbatch", "--wait", write("job.sbatch", script.replace(sys.executable, python)))
    status = slurm("status", "--json").json
    assert "muster cannot start on node1" in status["reason"]
    assert Path(status["run_dir"], "job.log").read_text().count("muster itself cannot start on node1") == 1
