"""The `pytorch` recipe really trains: here, and across two nodes."""

import math
import re

import pytest

from support import ROOT, write

TRAIN = ROOT / "src" / "muster" / "recipes" / "pytorch" / "train.py"


def train(muster, *overrides):
    """Run the recipe. Returns its log, and the losses in it."""
    assert muster("init", "pytorch", "lm").code == 0
    run = muster("run", "lm/job.yaml", *overrides, "--json")
    assert run.code == 0, run
    assert run.json["state"] == "completed"
    log = muster("logs", "--rank", "0").out
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", log)]
    assert float(run.json["metrics"]["loss"]) == losses[-1]
    assert float(run.json["metrics"]["tokens_per_s"]) > 0
    return log, losses


def test_loss_falls_on_this_machine(muster):
    log, losses = train(muster)
    assert "world size 2 " in log
    assert losses[0] > math.log(256)  # no better than guessing a byte
    assert losses[-1] < 2.5  # knowing only how common each byte is gives 3.3


def test_four_ranks_on_two_nodes_learn_what_one_process_does(slurm):
    log, losses = train(slurm, "nodes=2", "command=python train.py --steps 40")
    assert "world size 4 " in log
    assert losses[-1] < losses[0] - 2
    # The same global batch. The losses agree only if the ranks split it and share their gradients.
    alone = slurm.exec("python", TRAIN, "--steps", "40", "--batch", "64")
    expected = [float(loss) for loss in re.findall(r"loss (\S+)", alone.out)]
    assert losses == pytest.approx(expected, abs=0.002), alone


def test_it_trains_on_a_given_text(muster):
    result = muster.exec("python", TRAIN, "--text", write("own.txt", "ab" * 50), "--steps", "1")
    assert result.code == 0, result
    assert "100 bytes of text" in result.out


@pytest.mark.parametrize(("file", "message"), [("absent.txt", "cannot read"), ("short.txt", "too short")])
def test_an_unusable_text_is_refused(muster, file, message):
    write("short.txt", "ab")
    result = muster.exec("python", TRAIN, "--text", file)
    assert result.code == 2, result
    assert message in result.err
