"""What `cancel` and `--after` leave behind is what happened."""

import re
from pathlib import Path

from support import wait_for, write
from support.wrappers import wrapped

GATED = "command=touch up; until [ -e go ]; do sleep 0.1; done"


def test_a_cancel_that_failed_stops_no_restart_and_explains_no_crash(slurm, cluster):
    restart = ("restart.max=1", "restart.when=[user-code]")
    run = slurm("run", "--detach", "--json", *restart, f"{GATED}; python -c 1/0").json["run_dir"]
    wait_for(Path("up").exists)
    config = (cluster.dir / "slurm.conf").read_text()
    silent = re.sub("SlurmctldHost=.*", "SlurmctldHost=localhost\nSlurmctldPort=9\nMessageTimeout=1", config)
    down = f"SLURM_CONF={write('slurm.conf', silent).resolve()}"
    assert slurm.exec("env", down, "muster", "cancel", run).code == 2
    assert slurm("cancel", run, env=wrapped("scancel", f'{down} real "$@"')).code == 2
    Path("go").touch()
    slurm("logs", "--follow")
    status = slurm("status", "--json").json
    assert (status["state"], status["attempts"]) == ("failed", 2)


def test_a_job_that_is_requeued_as_it_is_cancelled_does_not_come_back(slurm):
    job = slurm("run", "--detach", "--json", "restart.max=3", GATED).json["job_id"]
    wait_for(Path("up").exists)
    overtaken = wrapped("scancel", 'if mkdir once; then scontrol requeuehold "$@"; else real "$@"; fi')
    assert slurm("cancel", job, "--json", env=overtaken).json["state"] == "cancelled"
    assert slurm.exec("squeue", "--noheader", "--states=PD,R").out == ""


def test_a_name_must_mean_one_live_run(slurm):
    older, newer = (slurm("run", "--detach", "--json", "name=twin", GATED).json["run_dir"] for _ in range(2))
    result = slurm("cancel", "twin")
    assert result.code == 2 and older in result.err and newer in result.err, result
    assert len(slurm.exec("squeue", "--noheader", "--states=PD,R").out.splitlines()) == 2
    slurm("cancel", newer)
    status = slurm("cancel", "twin", "--json").json
    assert (status["run_dir"], status["state"]) == (older, "cancelled")
    assert slurm("cancel", "twin", "--json").json["run_dir"] == newer


def test_after_adds_to_the_jobs_own_dependency(slurm):
    other = slurm.exec("sbatch", "--parsable", "--hold", "--wrap", "true").out.strip()
    parent = slurm("run", "--detach", "--json", "name=parent", GATED).json["job_id"]

    def child(*words, **env):
        return slurm("run", "--detach", "--json", "--after", "parent", *words, "--", "true", env=env)

    for result in (
        child(f"slurm.options=[--dependency=afterany:{other}]"),
        child(f"slurm.options=[-d,afterany:{other}]"),
        child(SBATCH_DEPENDENCY=f"afterany:{other}"),
    ):
        waits_for = slurm.exec("squeue", "--noheader", "--jobs", result.json["job_id"], "--format=%E").out
        assert re.findall(r"after\w+:\d+", waits_for) == [f"afterany:{other}", f"afterok:{parent}"]
    result = child(f"slurm.options=['--dependency=afterany:{other}?singleton']")
    assert result.code == 2 and "any one of" in result.json["error"], result
    assert len(slurm("list", "--json").json) == 4


def test_after_links_a_run_that_has_completed_and_does_not_wait_for_its_id(slurm):
    parent = slurm("run", "--json", "--", "true").json["run_dir"]
    spy = wrapped("sbatch", 'echo "$@" >said; real "$@"')
    child = slurm("run", "--json", "--after", parent, "--", "true", env=spy).json
    assert (child["state"], Path(child["run_dir"], "after-0").resolve()) == ("completed", Path(parent))
    assert "--dependency" not in Path("said").read_text()
