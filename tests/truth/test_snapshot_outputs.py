"""With a snapshot, outputs go where they would without one."""

import os
import signal
import tempfile
from pathlib import Path

import pytest

from support import wait_for, write

TRAIN = """
    import os, pathlib, time
    os.makedirs("checkpoints", exist_ok=True)
    step = len(os.listdir("checkpoints")) + 1
    pathlib.Path(f"checkpoints/{step}").touch()
    pathlib.Path("draft").write_text(str(step))
    os.replace("draft", "last.pt")
    print(step, file=open("notes.txt", "a"))
    while os.path.exists(os.environ.get("HOLD", "")):
        time.sleep(0.1)
    """
RUN = ["run", "--json", "snapshot=true", "workdir=app"]
COMMAND = ["--", "python", "train.py"]


def assert_in_place(steps):
    assert sorted(os.listdir("app")) == ["checkpoints", "last.pt", "notes.txt", "train.py"]
    assert not any(path.is_symlink() for path in Path("app").iterdir())
    assert sorted(os.listdir("app/checkpoints")) == steps
    assert Path("app/last.pt").read_text() == steps[-1]
    assert Path("app/notes.txt").read_text().split() == steps


@pytest.mark.parametrize("runs", ["muster-runs", "app/../deep/runs", "/dev/shm"])
def test_the_next_run_goes_on_from_the_checkpoints(muster, runs):
    """/dev/shm is another file system."""
    write("app/train.py", TRAIN)
    os.makedirs(runs, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=runs) as folder:
        for _ in range(3):
            assert muster(*RUN, *COMMAND, env={"MUSTER_RUNS_DIR": folder}).json["state"] == "completed"
    assert_in_place(["1", "2", "3"])


def test_a_chained_run_sees_what_appeared_after_its_submission(slurm):
    write("app/train.py", TRAIN)
    first = slurm(*RUN, "--detach", "slurm.options=[--hold]", *COMMAND).json
    second = slurm(*RUN, "--detach", "--after", first["run_dir"], *COMMAND).json
    slurm.exec("scontrol", "release", first["job_id"])
    slurm("logs", "--follow", second["run_dir"])
    assert_in_place(["1", "2"])


def test_outputs_show_while_it_runs_and_outlive_a_killed_batch_shell(muster):
    write("app/train.py", TRAIN)
    hold = write("hold", "").absolute()
    status = muster(*RUN, "--detach", f"env.HOLD={hold}", *COMMAND).json
    wait_for(lambda: Path("app/checkpoints/1").exists() and Path("app/notes.txt").exists())
    os.kill(int(status["job_id"].removeprefix("local-")), signal.SIGKILL)
    hold.unlink()
    wait_for(lambda: muster("status", "--json").json["state"] != "running")
    assert muster("resume", status["run_dir"], "--json").json["state"] == "completed"
    assert_in_place(["1", "2"])


def test_an_edit_of_the_users_is_never_overwritten(muster):
    write("app/train.py", TRAIN)
    write("app/notes.txt", "")
    hold = write("hold", "").absolute()
    status = muster(*RUN, "--detach", f"env.HOLD={hold}", *COMMAND).json
    wait_for(Path("app/last.pt").exists)
    write("app/notes.txt", "mine")
    write("app/train.py", "edited")
    hold.unlink()
    muster("logs", "--follow")
    assert (Path("app/notes.txt").read_text(), Path("app/train.py").read_text()) == ("mine", "edited")
    assert Path(f"app/notes.txt.{Path(status['run_dir']).name}").read_text() == "1\n"
    assert "both the job and somebody else" in Path(status["run_dir"], "job.log").read_text()
