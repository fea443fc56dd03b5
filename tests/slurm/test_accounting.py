"""sacct, against a real slurmdbd."""

import contextlib

import pytest

from support import Cluster, needs, wait_for

pytestmark = pytest.mark.cluster


@pytest.fixture
def with_accounts(tmp_path):
    needs("slurmdbd", "mariadbd")
    with Cluster(nodes=1, accounting=True) as cluster, contextlib.closing(cluster.runner(tmp_path)) as runner:
        yield runner


def test_a_forgotten_job_that_left_no_record_gets_its_state_from_accounting(with_accounts):
    slurm = with_accounts
    run = slurm("run", "--detach", "--json", "slurm.options=[--hold]", "--", "true").json
    assert slurm.exec("scancel", run["job_id"]).code == 0
    wait_for(lambda: "CANCELLED" in slurm.exec("sacct", "--jobs", run["job_id"]).out, timeout=60)
    wait_for(lambda: "Invalid job id" in slurm.exec("squeue", "--jobs", run["job_id"]).err, timeout=120)
    assert slurm("status", "--json").json["state"] == "cancelled"
