"""The HDF5 file that every model is saved in; docs/reference/model-file.md describes it.

A model hands over a `Tree`: nested dicts whose leaves are numeric arrays, tuples of text, or plain
values that JSON can hold. It gets the same tree back.
"""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from microtopics._version import __version__
from microtopics.core.errors import InputError
from microtopics.core.files import PathLike, atomic_file
from microtopics.core.migrations import FORMAT_VERSION, Tree, migrate

FORMAT = "microtopics"


def encode(kind: str, tree: Tree) -> bytes:
    """The bytes of a model file."""
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", libver="v108") as file:
        file.attrs.update(
            format=FORMAT, format_version=FORMAT_VERSION, kind=kind, written_by=__version__
        )
        file.attrs["entries"] = _count(tree)
        _write(file.create_group("model", track_order=True), tree)
    return buffer.getvalue()


def save(path: PathLike, kind: str, tree: Tree) -> None:
    """Write a model file atomically."""
    with atomic_file(path) as draft:
        draft.write_bytes(encode(kind, tree))


def kind_of(path: PathLike) -> str:
    """Which kind of model a file holds."""
    with _opened(path) as file:
        return str(file.attrs["kind"])


def load(path: PathLike, kind: str) -> Tree:
    """Read a model file, which must be of the given kind."""
    with _opened(path) as file:
        if (found := file.attrs["kind"]) != kind:
            raise InputError(f"{path} holds a model of kind '{found}', but '{kind}' is needed.")
        tree = _read(file["model"])
        if _count(tree) != file.attrs.get("entries", _count(tree)):
            raise OSError("entries are missing")
        return migrate(kind, tree, file.attrs["format_version"])


def load_topics(path: PathLike) -> Tree:
    """Read only the topics of a model file, which is much quicker for an atlas."""
    with _opened(path) as file:
        tree = {"topics": _read(file["model/topics"])}
        return migrate("topics", tree, file.attrs["format_version"])["topics"]


@contextmanager
def _opened(path: PathLike) -> Iterator[h5py.File]:
    if not Path(path).is_file():
        raise InputError(f"{path}: no such model file.")
    try:
        with h5py.File(path, "r", locking=False) as file:
            if file.attrs.get("format") != FORMAT:
                raise InputError(f"{path} is an HDF5 file, but not a microtopics model.")
            if (version := file.attrs["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"{path} has model format {version}, newer than this microtopics reads "
                    f"({FORMAT_VERSION}). Upgrade microtopics."
                )
            yield file
    except InputError:
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not a microtopics model, or is truncated or damaged. "
            "Give the model.h5 that a run wrote."
        ) from error


def _count(tree: Tree) -> int:
    return sum(_count(value) if isinstance(value, dict) else 1 for value in tree.values())


def _write(group: h5py.Group, tree: Tree) -> None:
    for name, value in tree.items():
        if isinstance(value, dict):
            _write(group.create_group(name, track_order=True), value)
        elif isinstance(value, tuple):
            # Fixed-width text compresses; HDF5's variable-length text does not.
            _write_array(group, name, np.array([text.encode() for text in value], dtype=bytes))
        elif isinstance(value, np.ndarray):
            _write_array(group, name, value)
        else:
            group.attrs[name] = json.dumps(value, default=lambda number: number.item())


def _write_array(group: h5py.Group, name: str, array: np.ndarray) -> None:
    options: dict[str, Any] = {"fletcher32": True} if array.size and array.ndim else {}
    # Numbers that were already rounded to save room shrink little more, and are slow to unpack.
    if options and array.dtype not in (np.float16, np.int8):
        options.update(compression="gzip", shuffle=array.dtype.kind != "S")
    group.create_dataset(name, data=array, **options)


def _read(group: h5py.Group) -> Tree:
    tree = {name: json.loads(value) for name, value in group.attrs.items()}
    for name in group:
        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            raise OSError(f"{name} is a link")
        item = group[name]
        if isinstance(item, h5py.Group):
            tree[name] = _read(item)
        elif item.external or item.is_virtual:
            raise OSError(f"{name} is stored in another file")
        elif item.dtype.kind == "S":
            tree[name] = tuple(text.decode() for text in item[()].tolist())
        else:
            tree[name] = item[...]
    return tree
