"""`image build` with real Apptainer, from folders and definition files: the tests reach no registry."""

import os
import signal
from pathlib import Path

import pytest

from support import needs, wait_for, write


def definition(image, post):
    needs(root=True)  # or a fakeroot that works in the image, to run %post
    return write("x.def", f"Bootstrap: localimage\nFrom: {image.with_name('root')}\n%post\n{post}\n")


def test_a_folder_becomes_the_image_that_a_job_names(muster, image):
    write("job.yaml", "command: echo inside $APPTAINER_NAME\ncontainer:\n  image: my $$new/a.sif\n")
    result = muster("image", "build", "job.yaml", image.with_name("root"), "--json")
    assert result.json["state"] == "completed", result
    assert f"temporary files in {Path.cwd()}/my $new/.muster-build." in result.err
    assert os.listdir("my $new") == ["a.sif"]
    assert muster.exec("apptainer", "exec", "my $new/a.sif", "true").code == 0


def test_only_a_whole_image_replaces_an_old_one_and_only_by_force(muster, image):
    old = write("out/a.sif", "old")
    refused = muster("image", "build", old, definition(image, "true"))
    assert (refused.code, "--force" in refused.err) == (2, True), refused
    failed = muster("image", "build", old, definition(image, "exit 3"), "--force")
    assert "+ exit 3" in failed.out, failed
    assert (failed.code, old.read_text(), os.listdir("out")) == (1, "old", ["a.sif"]), failed
    own = {"APPTAINER_TMPDIR": Path("mine").absolute()}
    built = muster("image", "build", old, definition(image, "echo made >/mark"), "--force", env=own)
    assert f"temporary files in {own['APPTAINER_TMPDIR']}\n" in built.out, built
    assert muster.exec("apptainer", "exec", old, "cat", "/mark").out == "made\n"


def test_a_folder_name_that_apptainer_cannot_build_in_still_takes_the_image(muster, image):
    result = muster("image", "build", "it's (new)/a.sif", image.with_name("root"))
    assert (result.code, os.listdir("it's (new)")) == (0, ["a.sif"]), result


def test_an_interrupted_build_leaves_nothing(muster, image):
    process = muster.popen("image", "build", "out/a.sif", definition(image, "echo waiting; sleep 60"))
    assert any(line.endswith("] waiting\n") for line in process.stdout)
    os.killpg(process.pid, signal.SIGINT)
    process.communicate()
    assert process.returncode == 1
    wait_for(lambda: not os.listdir("out"), timeout=10)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["build", "a.sif"], "an output and a source"),
        (["build", "a.sif", "nothing.def"], "does not exist"),
        (["build", "a.sif", "ubuntu:24.04"], "docker://ubuntu:24.04"),
        (["build", "a.sif", "."], "contain itself"),
        (["build", "x.def", "plain.yaml", "--force"], "is a source"),
        (["build", "plain.yaml", "x.def"], "has no container"),
        (["build", "a.sif", "x.def", "--site", "kit-gaudi"], "does not belong"),
        (["verify", "plain.yaml"], "has no container"),
        (["shell", "nothing.sif"], "nothing.sif does not exist"),
        (["shell"], "no job or image"),
    ],
)
def test_unusable_input_starts_nothing(muster, words, complaint):
    write("plain.yaml", "command: echo\n")
    write("x.def", "Bootstrap: scratch\n")
    result = muster("image", *words)
    assert (result.code, complaint in result.err) == (2, True), result
    assert sorted(os.listdir()) == ["plain.yaml", "x.def"]
