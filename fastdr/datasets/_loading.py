"""Find, fetch, check and cache a data set."""

import hashlib
import io
import os
import zlib
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import platformdirs

from fastdr._files.formats import FilePath
from fastdr._files.names import suggestion, unique
from fastdr._files.result import Table
from fastdr._machine.atomic import write_atomically
from fastdr.datasets._catalogue import NAMES, STUDIES, Source, Study
from fastdr.datasets._convert import Arrays

_TIMEOUT_SECONDS = 30
# The largest source has under 3 MB, so anything beyond this is some other file.
_MOST_BYTES = 10_000_000
_DAMAGED = (OSError, ValueError, KeyError, EOFError, BadZipFile, zlib.error)


def load(name: str, folder: FilePath | None = None) -> Table:
    """Load one of the papers' data sets.

    The first call downloads the source, checks its SHA-256 and caches the result, in the folder
    named by ``FASTDR_DATA`` or else in the user's cache. ``"cancer"`` needs no download.

    Parameters
    ----------
    name : str
        One of `fastdr.datasets.NAMES`.
    folder : str or path, optional
        A folder that holds ``<name>.npz`` or the set's source files. It is only read, and nothing
        is downloaded.

    Returns
    -------
    Table
        As from `fastdr.read_table`, with the study in `credit` and any caveat in `notes`.

    Examples
    --------
    >>> from fastdr import datasets
    >>> cancer = datasets.load("cancer")
    >>> cancer.X.shape
    (569, 30)
    >>> cancer.y.value_counts().to_dict()
    {'benign': 357, 'malignant': 212}
    """
    if name not in STUDIES:
        raise ValueError(f"There is no data set {name!r}. {suggestion(name, NAMES)}")
    study = STUDIES[name]
    if not study.sources:
        arrays = study.convert()
    elif folder is None:
        arrays = _through_cache(name, study)
    else:
        arrays = _from_folder(name, study, Path(folder).expanduser())
    X = pd.DataFrame(arrays.X, columns=unique(arrays.feature_names.tolist()), copy=False)
    return Table(
        X,
        pd.Series(arrays.y.tolist(), dtype=object, name="class"),
        annotations=pd.DataFrame(index=X.index),
        unlabelled=X.iloc[:0],
        notes=[study.caveat] if study.caveat else [],
        source=name,
        credit=study.credit,
    )


def _from_folder(name: str, study: Study, folder: Path) -> Arrays:
    if (ready := folder / f"{name}.npz").exists():
        try:
            return _read_ready(ready)
        except _DAMAGED:
            raise ValueError(
                f"{ready} is damaged or lacks X, y or feature_names. Replace or delete it."
            ) from None
    if absent := [source for source in study.sources if not (folder / source.name).exists()]:
        raise FileNotFoundError(f"{folder} does not hold {name}. {_how_to_get(absent, folder)}")
    return study.convert(*(_checked(source, folder) for source in study.sources))


def _through_cache(name: str, study: Study) -> Arrays:
    cache = Path(os.environ.get("FASTDR_DATA") or platformdirs.user_cache_path("fastdr") / "data")
    ready = cache / f"{name}.npz"
    with suppress(*_DAMAGED):
        return _read_ready(ready)
    absent = [source for source in study.sources if not (cache / source.name).exists()]
    for at, source in enumerate(absent):
        try:
            content = _download(source)
        except (OSError, HTTPException) as error:
            raise FileNotFoundError(
                f"Cannot download {name} ({error}). {_how_to_get(absent[at:], cache)}"
            ) from error
        _store(cache / source.name, content)
    arrays = study.convert(*(_checked(source, cache) for source in study.sources))
    packed = io.BytesIO()
    np.savez(packed, **arrays._asdict())
    with suppress(OSError):  # A read-only folder of sources only costs converting them again.
        _store(ready, packed.getvalue())
    return arrays


def _read_ready(path: Path) -> Arrays:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        arrays = Arrays(*(stored[field] for field in Arrays._fields))
    if arrays.X.shape != (len(arrays.y), len(arrays.feature_names)):
        raise ValueError("The shapes disagree.")
    return arrays


def _how_to_get(sources: list[Source], folder: Path) -> str:
    steps = " and ".join(f"{source.url} as {folder / source.name}" for source in sources)
    return f"Save {steps}"


def _download(source: Source) -> bytes:
    from urllib.request import urlopen

    try:
        with urlopen(source.url, timeout=_TIMEOUT_SECONDS) as response:
            content = response.read(_MOST_BYTES)
    except HTTPError as error:
        error.close()  # It holds the connection open.
        raise
    if hashlib.sha256(content).hexdigest() != source.sha256:
        raise OSError("what arrived has the wrong SHA-256")
    return content


def _checked(source: Source, folder: Path) -> Path:
    path = folder / source.name
    if hashlib.sha256(path.read_bytes()).hexdigest() != source.sha256:
        raise ValueError(f"{path} has the wrong SHA-256. {_how_to_get([source], folder)}")
    return path


def _store(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except OSError as error:
        raise OSError(
            f"Cannot write to {path.parent} ({error.strerror}). Set FASTDR_DATA to another folder."
        ) from error
