"""Metadata as BSB stores it: JSON in which a numpy array is a list that ends in a mark."""

import json
from typing import Any

import numpy as np

_MARK = "__ndarray__"


def _to_builtin(value: object) -> object:
    if isinstance(value, np.ndarray) and value.ndim:
        return [*value.tolist(), _MARK]
    if isinstance(value, np.ndarray | np.generic):
        return value.item()
    raise TypeError(f"metadata cannot hold a {type(value).__name__}")


def _with_arrays(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_arrays(item) for key, item in value.items()}
    if isinstance(value, list):
        if value[-1:] == [_MARK]:
            return np.array(value[:-1])
        return [_with_arrays(item) for item in value]
    return value


def dumps(meta: object) -> str:
    return json.dumps(meta, default=_to_builtin)


def loads(text: str) -> dict[str, Any]:
    return dict(_with_arrays(json.loads(text)))
