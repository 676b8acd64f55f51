"""QIIME 2's framework, whose module has been called rachis since the releases of 2026."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

_NAME = "rachis" if find_spec("rachis") else "qiime2"

Metadata: Any = import_module(_NAME).Metadata
api: Any = import_module(f"{_NAME}.plugin")
