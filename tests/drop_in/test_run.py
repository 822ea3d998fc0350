"""`fastdr run` runs a script as `python` does."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fastdr

INTROSPECTION = """
import atexit, sys, __main__
import sibling
atexit.register(lambda: print(sys.modules["__main__"].__dict__ is globals()))
print(__name__, __file__, __package__, __spec__ and __spec__.name, __doc__, sys.argv, sys.path)
print(__main__.__dict__ is globals(), input(), "__annotations__" in dir())
print([name for name in dir() if name[0] != "_"])
unclosed = open("unclosed.txt", "w")
unclosed.write("flushed")
"""


@pytest.fixture
def python(tmp_path):
    home = str(Path(fastdr.__file__).parents[1])
    environment = os.environ | {"PYTHONPATH": home, "IPYTHONDIR": str(tmp_path)}

    def run(*arguments, typed="typed\n"):
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=environment,
            input=typed,
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout, done.stderr

    return run


@pytest.mark.parametrize("start", [["job/__main__.py"], ["job"], ["-m", "top"]], ids=str)
def test_the_script_sees_what_it_would_under_python(start, python, tmp_path):
    (tmp_path / "job").mkdir()
    for name in ("job/__main__.py", "top.py"):
        (tmp_path / name).write_text(INTROSPECTION)
        (tmp_path / name).with_name("sibling.py").touch()
    command = [*start, "--profile", "-h", "--", "a b", ""]
    found = python("-m", "fastdr", "run", *command)
    assert (tmp_path / "unclosed.txt").read_text() == "flushed"
    assert found == python(*command) and found[0] == 0


@pytest.mark.parametrize(
    "source",
    [
        "raise SystemExit(7)",
        "raise SystemExit('stopped')",
        "def fail():\n    raise ValueError('bad') from OSError()\nprint('before')\nfail()",
        "raise KeyboardInterrupt",
        "import warnings; warnings.warn('careful')",
        "import sys; sys.excepthook = lambda *error: print(error[1]); 1 / 0",
        "1 +",
        "from sklearn.decomposition import PCA\nPCA(9).fit([[0.0, 1.0], [1.0, 0.0]])",
    ],
)
def test_endings_are_pythons(source, python, tmp_path):
    (tmp_path / "script.py").write_text(source + "\n")
    assert python("-m", "fastdr", "run", "script.py") == python("script.py")


def test_a_script_on_standard_input(python):
    source = "import sys\nprint(__file__, sys.argv, sys.path)\nsys.exit(4)"
    assert python("-m", "fastdr", "run", "-", "a", typed=source) == python("-", "a", typed=source)


LEFT_OPEN = """
import gzip, sys
sys.modules["sklearn"] = sys  # The quick exit is taken only where scikit-learn was imported.
class Log:
    def __del__(self):
        print("ended", __name__, gzip.__name__)
log = Log()
log.cycle = log
file = gzip.open(__name__ + ".gz", "wt")
file.write("kept")
"""


@pytest.mark.parametrize("ending", ["", "gzip.held = log", "sys.exit(3)", "1 / 0"])
def test_what_a_script_leaves_open_is_closed_as_under_python(ending, python, tmp_path):
    (tmp_path / "sibling.py").write_text(LEFT_OPEN)
    (tmp_path / "script.py").write_text(f"import sibling\n{LEFT_OPEN}{ending}\n")

    def outcome(*command):
        code, output, message = python(*command, "script.py")
        sizes = [(tmp_path / f"{name}.gz").stat().st_size for name in ("__main__", "sibling")]
        return code, sorted(output.splitlines()), message, sizes

    found = outcome("-m", "fastdr", "run")
    assert found == outcome() and len(found[1]) == 2


# Each leaves one thing for the end of the process to do, and a cycle holds it.
LOOSE_ENDS = {
    "a file": "held = open('out', 'w'); held.write('kept')",
    "a second standard output": "held = open(1, 'w', closefd=False); held.write('kept')",
    "a generator": "def lines():\n try: yield\n finally: print('kept')\nheld = lines(); next(held)",
    "a finalizer": "class Log:\n def __del__(self): print('kept')\nheld = Log()",
    "an index written on closing": "import dbm.dumb; held = dbm.dumb.open('out'); held['a'] = ''"
    "; held['a'] = 'kept'",
    "a file of a compiled library": "import sqlite3; held = sqlite3.connect('out')"
    "; held.executescript('pragma journal_mode=wal; create table kept(a)')",
}


@pytest.mark.parametrize("loose_end", LOOSE_ENDS.values(), ids=list(LOOSE_ENDS))
@pytest.mark.parametrize("ending", ["", "del cycle"])
def test_any_one_loose_end_is_tied_as_under_python(loose_end, ending, python, tmp_path):
    (tmp_path / "script.py").write_text(
        f"import sys; sys.modules['sklearn'] = sys\n{loose_end}\n"
        f"cycle = [held]; cycle.append(cycle); del held\n{ending}"
    )

    def outcome(*command):
        ended, files = python(*command, "script.py"), sorted(tmp_path.glob("out*"))
        sizes = {file.name: file.stat().st_size for file in files}
        for file in files:
            file.unlink()
        return ended, sizes

    assert outcome("-m", "fastdr", "run") == outcome()


def test_a_script_that_closed_everything_ends_without_a_collection(python, tmp_path):
    (tmp_path / "script.py").write_text(
        "import atexit, gc\n"
        "from sklearn import datasets, neighbors\n"
        "neighbors.LocalOutlierFactor().fit(datasets.make_blobs(3000, 20)[0])\n"
        "with open('out', 'w') as file:\n"
        "    file.write('kept')\n"
        "def note(phase, facts):\n"
        "    if facts['generation'] == 2 and not gc.get_freeze_count():\n"
        "        print('collecting')\n"
        "atexit.register(gc.callbacks.append, note)"
    )
    expected = "" if os.path.isdir("/dev/fd") else "collecting"
    code, output, message = python("-m", "fastdr", "run", "script.py")
    assert (code, output[:10], message) == (0, expected, "")


def test_spawned_processes_install_fastdr(python, tmp_path):
    (tmp_path / "script.py").write_text(
        "import multiprocessing, sys\n"
        "def look():\n"
        "    return type(sys.meta_path[0]).__name__\n"
        "if __name__ == '__main__':\n"
        "    for method in multiprocessing.get_all_start_methods():\n"
        "        with multiprocessing.get_context(method).Pool(1) as pool:\n"
        "            print(pool.apply(look))"
    )
    code, output, message = python("-m", "fastdr", "run", "script.py")
    assert (code, set(output.split()), message) == (0, {"Patches"}, "")


@pytest.mark.parametrize("setting", ["", "gc.disable()", "gc.freeze()"])
def test_the_garbage_collector_is_left_as_the_script_set_it(setting, python, tmp_path):
    (tmp_path / "numba.py").touch()
    (tmp_path / "script.py").write_text(
        f"import gc\n{setting}\nimport numba\nprint(gc.isenabled(), gc.get_freeze_count() > 2000)"
    )
    assert python("-m", "fastdr", "run", "script.py") == python("script.py")


@pytest.mark.parametrize("command", [["absent.py"], [], ["--fast", "absent.py"]])
def test_a_wrong_command_line_is_refused(command, python):
    code, output, message = python("-m", "fastdr", "run", *command)
    assert (code, output) == (2, "") and "fastdr run: error" in message


def test_heavy_libraries_load_only_when_needed_and_the_profile_says_where_stages_ran(
    python, tmp_path
):
    (tmp_path / "script.py").write_text(
        "import sys\n"
        "assert not {'numpy', 'sklearn', 'joblib'} & set(sys.modules)\n"
        "from sklearn import datasets, decomposition, neighbors\n"
        "X, y = datasets.load_breast_cancer(return_X_y=True)\n"
        "neighbors.KNeighborsClassifier().fit(decomposition.PCA().fit_transform(X), y).predict(X)\n"
        "assert 'numba' not in sys.modules\n"
        "for _ in range(2):\n"
        "    neighbors.LocalOutlierFactor().fit(datasets.make_blobs(3000, 20)[0])\n"
        "sys.exit(5)"
    )
    code, output, table = python("-m", "fastdr", "run", "--profile", "script.py")
    assert (code, output) == (5, ""), table
    assert re.search(r"^LocalOutlierFactor\.kneighbors +2 +[\d.]+ +fastdr$", table, re.M)
    assert re.search(r"^PCA\.fit_transform +1 +[\d.]+ +scikit-learn +too small", table, re.M)


def test_the_ipython_extension(python):
    pytest.importorskip("IPython")
    session = (
        "from IPython import InteractiveShell\n"
        "from sklearn.decomposition import PCA\n"
        "shell, original = InteractiveShell(), PCA.fit\n"
        "for line in ('%load_ext fastdr', '%unload_ext fastdr'):\n"
        "    shell.run_cell(line)\n"
        "    print(PCA.fit is original)"
    )
    assert python("-c", session)[1].split() == ["False", "True"]


def test_imputing_few_rows_of_many_columns_is_not_too_small(python, tmp_path):
    (tmp_path / "script.py").write_text(
        "import numpy as np\n"
        "from sklearn.impute import KNNImputer\n"
        "X = np.random.default_rng(0).random((30, 1000))\n"
        "KNNImputer().fit_transform(np.where(X < 0.05, np.nan, X))"
    )
    code, _, table = python("-m", "fastdr", "run", "--profile", "script.py")
    assert code == 0 and re.search(r"KNNImputer.transform .*fastdr", table), table
