"""Scripts in front of Slurm's commands, which make those fail as they do on a bad day."""

import os
import shutil

from support.helpers import write


def wrapped(program: str, script: str) -> dict[str, str]:
    """The environment in which `program` is this bash script. It reaches the real one as `real`."""
    real = f'real() {{ {shutil.which(program)} "$@"; }}'
    path = write(f"wrapped-{program}/{program}", f"#!/bin/bash\n{real}\n{script}\n").resolve()
    path.chmod(0o755)
    return {"PATH": f"{path.parent}{os.pathsep}{os.environ['PATH']}"}
