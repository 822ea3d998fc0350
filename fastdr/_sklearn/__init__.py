"""How fastdr meets scikit-learn: estimators, drop-ins, `accelerate` and `install`.

**One implementation.** A drop-in is a subclass of scikit-learn's class that overrides a few public
methods, each marked `@fast_path` (`drop_in.py`). Such a method reads and writes only the attributes
that scikit-learn's own would, and raises `HandBack` if it cannot do the job. It is reached in
three ways:

- A user imports the drop-in. `HandBack` then runs the inherited method.
- `accelerate` copies a model, and changes the class of each stage to its drop-in.
- `install` puts a switch on scikit-learn's own class, which calls the drop-in's method on
  scikit-learn's object. Any exception runs the original method, so errors are scikit-learn's too.

**Why `install` replaces methods and not names.** It then reaches names that were imported earlier,
subclasses, and libraries that build a `NearestNeighbors` inside. Objects stay scikit-learn's, with
nothing of ours in their state, so pickles and ONNX export go on working. A neighbour search is even
fitted by scikit-learn; our index is built at the first query and kept outside it. The one exception
is a large search's tree, which is built only when it is read or pickled (`trees.py`).

**A call under `install`** passes these steps, and the first that objects hands it back.

1. `stage_table.py` guesses scikit-learn's time from the shapes (`tuning.py` has the costs). No
   clock is read, so a script makes the same choices on every run.
2. Once per stage, `compatibility.py` compares signatures, results and fitted state with
   scikit-learn's on a tiny table. This is where Numba is first imported.
3. A subclass must not override a private method that ours would bypass.
4. The drop-in's method runs.

`patching.py` applies the switches as scikit-learn's modules are imported, so that `install` itself
imports nothing heavy. joblib's workers install fastdr for each batch of tasks, and those of
`multiprocessing` when they start. `collector.py` shortens each process's start and end, and
`profile.py` counts the calls for `fastdr run --profile`.

**To add a stage**, write its drop-in, and list it in `stage_table.STAGES` and in
`accelerate.ORIGINALS`.

The other files serve all estimators: `base.py` validates input, `pickles.py` keeps private module
names out of pickles, and `private.py` holds the private names of scikit-learn that drop-ins use.
"""
