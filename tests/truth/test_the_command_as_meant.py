"""The program gets the arguments that the user meant, and runs as often as they meant."""

import json
from pathlib import Path

import pytest

import muster as api
from support import write

ARGUMENTS = "import json, os, sys; json.dump(sys.argv[1:], open('arguments-' + os.environ['RANK'], 'w'))"


def slips(text):
    write("train.py", "")
    return [each for each in api.check(write("job.yaml", text)) if each.code == "command-typing"]


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("command: python train.py \\\n  --lr 3e-4\n", 1, '" --lr"'),
        ("command: python train.py\\\n  --lr 3e-4\n", 1, '"train.py --lr"'),
        ("command: >\n  python train.py \\\n  lr=3e-4\n", 1, '" lr=3e-4"'),
        ("command: >-\n  python train.py \\ \n  --lr 3e-4\n", 1, '" "'),
        ("command: python train.py \\\n", 1, "backslash"),
        ("command: |\n  cd .\n  python train.py \\ \n    --lr 3e-4\n", 3, "a blank follows"),
        ("command: |\n  python train.py \\ # the rate\n    --lr 3e-4\n", 2, "a comment"),
        ("command: |\n  python train.py \\\n    --steps 5\n    --lr 3e-4\n", 3, "backslash is missing"),
        ("command: |\n  python train.py \\\n    # --steps 5 \\\n    --lr 3e-4\n", 3, "a comment"),
        ("command: >\n  python train.py\n    --lr 3e-4\n", 2, "backslash is missing"),
        ("command: |\n  python train.py \\\n    a=1\n    lr=2\n", 3, "`lr=2`"),
        ("command: |\n  python train.py \\\n    a=1 \\\n    # b=1 \\\n    lr=2\n", 3, "`lr=2`"),
        ("command: |\n  python train.py --a 1\\\n  --b 2\n", 2, "become one"),
        ("command: echo start\n  python train.py\n", 1, "never run"),
        ("command: python train.py\nsetup: exec bash\n", 2, "never run"),
        ("command: python train.py --batch\u2013size 1\n", 1, "looks like a dash"),
        ("command: python train.py \u2013lr 3e-4\n", 1, "U+2013"),
        ("command: python train.py \u2014lr=3e-4\n", 1, "U+2014"),
        ("command: python train.py --lr\u00a03e-4\n", 1, "U+00A0"),
        ("command: python train.py --name \u201ca b\u201d\n", 1, "U+201C"),
        ("command: [python, train.py, \u2013lr, 3e-4]\n", 1, "looks like a dash"),
        ("command: [python, train.py, --lr\u00a03e-4]\n", 1, "no-break space"),
        ("command: [python, train.py, ' --lr', 3e-4]\n", 1, "starts with a blank"),
        ("command: python train.py\nprepare: python train.py \\\n  --split 3\n", 2, '" --split"'),
    ],
)
def test_a_slip_that_changes_the_arguments_is_an_error(text, line, said):
    (finding,) = slips(text)
    assert (finding.severity, finding.line, said in finding.message) == ("error", line, True), finding


@pytest.mark.parametrize(
    "text",
    [
        "command: |\n  python train.py \\\n    --lr 3e-4 \\\n",
        "command: python train.py\n  --lr 3e-4\n",
        "command: python train.py my\\ data.txt a\\ -\\ b.txt\n",
        "command: |\n  X=$(cat <<EOF\n  \u201cb\u201d\n  EOF\n  )\n  python train.py\n  code=$?\n",
        "command: python train.py | cut -d \\  -f1\n",
        "command: python train.py --prompt 'a \\ --b \u2013c\u00a0d' \"\\ e\"\n",
        "command: python train.py --name caf\u00e9 --years 1990\u20131999\n",
        "command: |\n  python - <<EOF\n  print(1) \\ \n    --2\n  EOF\n",
        "command: [python, train.py, --title, 'a \u2013 b', '\u2014 so he said', ' ']\n",
    ],
)
def test_what_is_meant_passes(text):
    assert slips(text) == []


def test_such_a_job_is_not_started(muster):
    write("job.yaml", "command: touch ran \\\n  --no-create\n")
    result = muster("run", "job.yaml")
    assert (result.code, "command-typing" in result.out, Path("ran").exists()) == (1, True, False), result


@pytest.mark.parametrize(
    ("words", "ranks", "gpus"),
    [
        ([], 1, "0"),
        (["time=5m"], 1, "0"),
        (["cpus_per_rank=2"], 4, "0,1,2,3"),
        (["nodes=1"], 4, "0,1,2,3"),
        (["gpus_per_node=all"], 4, "0,1,2,3"),
        (["ranks_per_node=2"], 2, "0,1"),
        (["slurm.options=[--gres=gpu:2]"], 2, "0,1"),
        (["launcher=node"], 1, "0,1,2,3"),
    ],
)
def test_a_command_with_no_size_runs_once(slurm, words, ranks, gpus):
    result = slurm("run", *words, "--", "sh", "-c", "echo $CUDA_VISIBLE_DEVICES >>ran")
    assert result.code == 0, result
    assert Path("ran").read_text().split() == [gpus] * ranks


def test_an_allocation_with_no_size_is_a_whole_node(slurm):
    job = slurm("alloc", "time=5m", "--json").json["job_id"]
    assert slurm("run", "--jobid", job, "gpus_per_node=4", "--", "true").code == 0


def test_a_stored_run_that_had_a_whole_node_keeps_it_when_resumed_with_a_change(slurm):
    run = slurm("run", "--json", "nodes=1", "--", "sh", "-c", "echo $MUSTER_ATTEMPT >>ran; false").json[
        "run_dir"
    ]
    source = json.loads(Path(run, "source.json").read_text())
    del source["job"][1]["entries"]["nodes"]  # as a run is stored that got its four ranks by default
    Path(run, "source.json").write_text(json.dumps(source))
    slurm("resume", run, "time=9m")
    assert Path("ran").read_text().split() == ["0"] * 4 + ["1"] * 4


@pytest.mark.parametrize(
    "command",
    [
        "python train.py --a",
        "[python, train.py, --a]",
        "python train.py --a # the default",
        "|\n  cd .\n  python train.py \\\n    --a 2>&1 | tee log\n  echo done\n",
        "|\n  python train.py --a &\n  wait\n",
        "echo other\nsites: {local: {command: python train.py --a}}",
    ],
)
def test_words_after_two_dashes_are_appended(muster, command):
    write("train.py", ARGUMENTS)
    write("job.yaml", f"command: {command}\n")
    words = ["--lr", "1e-3", "two words", "$HOME; 'x'", ""]
    result = muster("run", "job.yaml", "--", *words)
    assert result.code == 0, result
    assert json.loads(Path("arguments-0").read_text()) == ["--a", *words]


def test_they_last_through_a_resume_and_are_the_command_where_there_is_none(muster):
    write("train.py", f"{ARGUMENTS}; sys.exit(os.environ['MUSTER_ATTEMPT'] == '0')")
    muster("run", write("job.yaml", "command: python train.py\n"), "--", "--b")
    assert muster("resume", "job", "time=5m").code == 0
    assert json.loads(Path("arguments-0").read_text()) == ["--b"]
    assert muster("run", write("sizes.yaml", "ranks_per_node: 2\n"), "--", "touch", "ran").code == 0
    assert Path("ran").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("julia: {script: a.jl}", "julia=null"),
        ("command: main() { python a.py; }; main", "which part"),
        ("command: bash -c 'python a.py'", "which part"),
        ("command: python a.py || python a.py --retry", "which part"),
        ("command: python a.py | python filter.py", "which part"),
        ("command: X=$(python a.py); echo $X", "which part"),
        ("command: if [ $RANK = 0 ]; then python a.py; else python b.py; fi", "which part"),
    ],
)
def test_they_are_refused_where_they_have_no_place(muster, text, said):
    result = muster("run", write("job.yaml", text), "--", "--lr", "1")
    assert (result.code, said in result.err) == (2, True), result
