"""A model as an .npz file of plain arrays and text, which holds no pickle and so can run no code.

`format` is the format's number, and `about` is JSON. Every other entry is the field of `Model` with
that name; `axes_0` is the `axes` of the first reduction, and so on. Unset fields are left out.
"""

import io
import json
import secrets
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from fastdr._comparison.model import Model, Reduction
from fastdr._comparison.study import parts
from fastdr._machine.memory import Array

MODEL_FILE = "model.npz"
# Raise this, and migrate in `read_model`, whenever an entry changes its meaning or a new one is
# needed to predict rightly.
MODEL_FORMAT = 1
_KIND = "fastdr model"
_LABELS = ("feature_names", "classes", "case_names")


def as_state(model: Model) -> dict[str, Any]:
    """The fields as built-in types and arrays, as a pickle holds them."""
    state = {field.name: getattr(model, field.name) for field in fields(model)}
    return state | {"reductions": [one._asdict() for one in model.reductions]}


def from_state(state: dict[str, Any]) -> Model:
    state = {**state, "reductions": [Reduction(**one) for one in state["reductions"]]}
    return Model(**state)


def as_bytes(model: Model) -> bytes:
    arrays = as_state(model)
    for number, reduction in enumerate(arrays.pop("reductions")):
        arrays |= {f"{name}_{number}": array for name, array in reduction.items()}
    about = arrays.pop("about") | {
        "kind": _KIND,
        "levels": {j: list(map(_plain, one)) for j, one in arrays.pop("levels").items()},
        "objects": [name for name in _LABELS if arrays[name].dtype == object],
    }
    arrays |= {name: _without_objects(arrays[name]) for name in _LABELS}
    arrays = {name: array for name, array in arrays.items() if array is not None}
    text = json.dumps(about, default=_plain)
    np.savez(stream := io.BytesIO(), format=MODEL_FORMAT, about=text, **arrays)
    return stream.getvalue()


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)


def _without_objects(labels: Array) -> Array:
    if labels.dtype.kind not in "OT":
        return labels
    plain = np.array(list(map(_plain, labels)))
    return plain.astype(str) if plain.dtype == object else plain


def model_path(path: Path) -> Path:
    return path / MODEL_FILE if path.is_dir() else path


def write_model(path: Path, model: Model) -> None:
    """An earlier file stays whole until the new one is."""
    path = model_path(path)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(8)}")
    try:
        partial.write_bytes(as_bytes(model))
        partial.replace(path)
    except OSError as error:
        raise type(error)(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        partial.unlink(missing_ok=True)


def read_model(path: Path) -> Model:
    """From a file, or from a folder of results."""
    if not (path := model_path(path)).exists():
        raise FileNotFoundError(f"There is no model {path}. `fastdr compare --out` writes one.")
    with open(path, "rb") as stream:
        if stream.read(2) != b"PK":
            raise _foreign(path)
        stream.seek(0)
        try:
            with np.load(stream, allow_pickle=False) as stored:
                is_ours = {"format", "about"} <= set(stored)
                version = int(stored["format"]) if is_ours else None
                model = _checked(_model(dict(stored))) if version == MODEL_FORMAT else None
        except _DAMAGE as error:
            raise ValueError(f"{path} is damaged: {error}. Save the model again.") from None
    if version is not None and version > MODEL_FORMAT:
        raise ValueError(f"{path} was saved by a newer fastdr, in format {version}: upgrade.")
    if model is None:
        raise _foreign(path)
    return model


_DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError),
    *(LookupError, TypeError, ValueError, AttributeError, OverflowError),
)


def _foreign(path: Path) -> ValueError:
    return ValueError(f"{path} is not a fastdr model. Give the {MODEL_FILE} that --out wrote.")


def _model(arrays: dict[str, Array]) -> Model | None:
    about = json.loads(str(arrays["about"]))
    if about.pop("kind", None) != _KIND:
        return None
    arrays |= {name: arrays[name].astype(object) for name in about.pop("objects")}
    levels = {int(j): np.fromiter(one, object) for j, one in about.pop("levels").items()}
    reductions = [
        Reduction(*(arrays.get(f"{name}_{number}") for name in Reduction._fields))
        for number in range(len(parts(about["winner"]["method"])))
    ]
    state: dict[str, Any] = {field.name: arrays.get(field.name) for field in fields(Model)}
    state.update(about=about, levels=levels, reductions=reductions)
    return Model(**state)


def _checked(model: Model | None) -> Model | None:
    """Kernels trust the shapes that they are given, so all are checked here."""
    if model is None:
        return None
    settings, (n_cases, n_features) = model.about["settings"], model.values.shape
    _require("values", model.values, "f", (n_cases, n_features), may_lack=True)
    _require("is_feature", model.is_feature, "b", model.is_feature.shape[:1])
    _require("feature_names", model.feature_names, "", (model.is_feature.sum(),))
    _require("classes", model.classes, "", model.classes.shape[:1])
    _require("case_names", model.case_names, "", (n_cases,))
    _require("positions", model.positions, "i", (n_features,), below=len(model.feature_names))
    _require(
        "levels", np.array([0, *model.levels]), "i", (len(model.levels) + 1,), below=n_features
    )
    _require("codes", model.codes, "i", (n_cases,), below=len(model.classes))
    _require("order", model.order, "i", (n_cases,), below=n_cases)
    _require("n_neighbors", np.array(model.k - 1), "i", (), below=n_cases)
    _require("fill", model.fill, "f", (n_features,))
    width, n_outputs = len(model.sources), 0
    for columns, centre, axes, seed_and_size in model.reductions:
        if columns is not None:
            _require("columns", columns, "i", (size := len(columns),), below=width)
        elif axes is not None:
            _require("axes", axes, "f", (size := len(axes), width))
            _require("centre", centre, "f", (width,))
        else:
            _require("seed_and_size", seed_and_size, "u", (2,))
            size = int(np.asarray(seed_and_size)[1])
        _require("size", np.array(size - 1), "i", (), below=width)
        n_outputs += size
    optional = {
        "depth": (settings["normalize"], ()),
        "depth_weights": (settings["normalize"], (2, n_features)),
        "scaling": (settings["standardize"], (4, width)),
        "rescaling": (settings["rescale"], (4, n_outputs)),
    }
    for name, (is_step, shape) in optional.items():
        if is_step or getattr(model, name) is not None:
            _require(name, getattr(model, name), "f", shape)
    for key in ("has_names", "rounding_ties"):
        _require(key, np.array(model.about[key]), "b", ())
    return model


def _require(
    name: str, array: Any, kind: str, shape: Any, below: int | None = None, may_lack: bool = False
) -> None:
    is_sound = array is not None and array.shape == shape and array.flags.c_contiguous
    if is_sound and kind == "f":
        is_sound = array.dtype == np.float64 and (may_lack or not np.isnan(array).any())
    elif is_sound and kind:
        is_sound = array.dtype.kind == kind
    if not is_sound or (below is not None and not 0 <= array.min() <= array.max() < below):
        raise ValueError(f"its entry {name!r} is missing or does not fit the rest")
