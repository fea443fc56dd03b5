"""A command that is cut off, or given twice at once, never makes the same work run twice."""

import sys
from pathlib import Path

import pytest

from support import needs, wait_for, write
from support.wrappers import wrapped

JOB = r"""
    command: test $RANK = 0 || exit 0; echo $X$WORLD_SIZE >>ran; echo rate 5
    metrics: {rate: 'rate (\S+)'}
    study: {throughput: rate}
"""
STUDIES = {
    "sweep": (("sweep", "job.yaml", "env.X=a,b", "--json"), ["a1", "b1"]),
    "scale": (("scale", "job.yaml", "--gpus", "1,2", "--json"), ["1", "2"]),
}
TIMES_OUT = "echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1"
LATER = "printf '%q ' sbatch \"$@\" >late.sh"  # the request that the controller has yet to get round to
COUNTED = "command=echo $X >>ran; test $MUSTER_ATTEMPT != 0"


def ran():
    return sorted(Path("ran").read_text().split())


def drained(slurm):
    wait_for(lambda: not slurm.exec("squeue", "--noheader").out)


@pytest.mark.parametrize("study", STUDIES)
def test_a_killed_study_finds_the_job_that_it_submitted(slurm, study):
    write("job.yaml", JOB)
    words, once = STUDIES[study]
    assert slurm(*words, env=wrapped("sbatch", 'real --begin=now+3 "$@"; kill -9 $PPID')).code == -9
    result = slurm(*words)
    assert result.code == 0, result
    assert (ran(), len(slurm("list", "--json").json)) == (once, 2)


@pytest.mark.parametrize(
    ("study", "end"), [("sweep", TIMES_OUT), ("sweep", "exit 124"), ("scale", "kill -9 $PPID")]
)
def test_a_job_that_arrives_after_its_point_was_submitted_again_does_nothing(slurm, study, end):
    write("job.yaml", JOB)
    words, once = STUDIES[study]
    assert slurm(*words, env=wrapped("sbatch", f"{LATER}; {end}")).code != 0
    result = slurm(*words)
    assert result.code == 0, result
    assert slurm.exec("bash", "late.sh").code == 0
    drained(slurm)
    assert ran() == once


def test_a_ladder_that_came_to_its_end_is_measured_anew(muster):
    write("job.yaml", JOB)
    assert len({muster(*STUDIES["scale"][0]).json["study"] for _ in range(2)}) == 2
    assert ran() == ["1", "1", "2", "2"]


def test_a_wrapper_that_gives_up_has_not_refused_the_job(slurm):
    result = slurm("run", "--json", "--", "true", env=wrapped("sbatch", 'real "$@" >/dev/null; exit 124'))
    assert result.json["state"] == "completed", result


def test_a_job_that_arrives_after_its_run_was_resumed_does_nothing(slurm):
    slurm("run", "name=late", "command=echo x >>ran; false", env=wrapped("sbatch", f"{LATER}; {TIMES_OUT}"))
    assert slurm("resume", "late", "--json").json["attempts"] == 1
    assert slurm.exec("bash", "late.sh").code == 0
    drained(slurm)
    assert ran() == ["x"]


def test_of_four_resumes_at_once_one_submits(slurm):
    run = slurm("run", "--json", "command=test $MUSTER_ATTEMPT != 0 && sleep 300").json["run_dir"]
    resumes = [slurm.popen("resume", run, "--detach") for _ in range(4)]
    assert sorted(resume.wait(60) for resume in resumes) == [0, 2, 2, 2]
    assert len(slurm.exec("squeue", "--noheader", "--states=PD,R").out.splitlines()) == 1
    wait_for(lambda: slurm("status", "--json").json["state"] == "running")


def test_a_resume_that_another_has_overtaken_submits_nothing(slurm):
    run = slurm("run", "--json", "env.X=first", COUNTED).json["run_dir"]
    gate = wrapped("sinfo", 'touch checking; until [ -e go ]; do sleep 0.1; done; real "$@"')
    slow = slurm.popen("resume", run, "env.X=slow", env=gate)
    wait_for(Path("checking").exists)
    assert slurm("resume", run, "env.X=quick").code == 0
    Path("go").touch()
    assert slow.wait(30) == 2 and "has just resumed" in slow.stderr.read()
    assert ran() == ["first", "quick"]
    assert [path.name for path in Path(run).glob("*resumed*")] == ["resumed-1"]


def test_a_resume_on_a_full_disk_changes_nothing_and_blocks_nothing(muster):
    needs("unshare", root=True)
    # The disk gets a little more room each time, so that the resume fails at each of its steps in turn.
    script = f"""
        mkdir small; mount -t tmpfs -o size=1m tmpfs small; export MUSTER_RUNS_DIR=small
        muster run --run-dir small/run env.X=first '{COUNTED}'
        cp -a small/run before; cat /dev/zero >small/filler
        for room in 0 4 $(($(stat -c %s before/job.sbatch) / 1024 + 8)) 24; do
          truncate -s -${{room}}K small/filler
          muster resume small/run env.X=full 2>>errors; diff -r before small/run >>changes
        done
        rm small/filler; muster resume small/run
    """
    result = muster.exec("unshare", "--mount", "bash", "-c", script)
    assert Path("errors").read_text().count("cannot resume it: No space left on device") == 4
    assert (Path("changes").read_text(), result.code, ran()) == ("", 0, ["first", "first"]), result


KILLED_AT = """
import os, sys
from muster.cli import main
name = sys.argv.pop(1)
def kill(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(name):
        os.kill(os.getpid(), 9)
sys.addaudithook(kill)
main()
"""


@pytest.mark.parametrize("moment", ["resumed-1/run.json", "run/run.json", "run/client.records"])
def test_a_killed_resume_is_undone_by_the_next(muster, moment):
    muster("run", "--run-dir", "run", "env.X=first", COUNTED)
    assert muster.exec(sys.executable, "-c", KILLED_AT, moment, "resume", "run", "env.X=half-done").code == -9
    assert muster("resume", "run").code == 0
    assert ran() == ["first", "first"]
    assert "half-done" not in Path("run/run.json").read_text() + Path("run/source.json").read_text()
    assert [path.parent.name for path in Path("run").glob("resumed-*/job.log")] == ["resumed-2"]


def test_the_folder_that_a_failed_resume_of_an_early_version_left(muster):
    muster("run", "--run-dir", "run", "env.X=first", COUNTED)
    write("run/resumed-1/job.sbatch", "#!/usr/bin/env b")
    assert (muster("resume", "run").code, ran()) == (0, ["first", "first"])
