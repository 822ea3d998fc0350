import os
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def start(tmp_path):
    """Start a script in a new process. A variable set to None is removed."""

    def launch(script, **variables):
        file = tmp_path / f"script{len(list(tmp_path.glob('script*')))}.py"
        file.write_text(textwrap.dedent(script))
        merged = {
            name: str(value)
            for name, value in (os.environ | variables).items()
            if value is not None
        }
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [sys.executable, file], env=merged, cwd=tmp_path, text=True, **pipes
        )

    return launch


@pytest.fixture
def finish():
    """The words that a process printed, once it has ended well."""

    def wait(process):
        try:
            printed, errors = process.communicate(timeout=300)
        finally:
            process.kill()
        assert process.returncode == 0, errors
        return printed.split()

    return wait


@pytest.fixture
def run(start, finish):
    return lambda script, **variables: finish(start(script, **variables))
