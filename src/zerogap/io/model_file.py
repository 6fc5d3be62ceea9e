"""`save` and `load`: a model, and how its data was read, in a file that holds no code."""

from dataclasses import dataclass
from typing import Any

from sklearn.utils.validation import check_is_fitted

import zerogap
from zerogap.errors import InputError
from zerogap.io.container import SIGNATURE, parse_record, write_record
from zerogap.io.encoding import Encoder
from zerogap.io.model_record import from_record, model_name, to_record
from zerogap.io.schema import Schema
from zerogap.io.source import read_bytes
from zerogap.runtime.files import PathLike


@dataclass(frozen=True)
class StoredModel:
    estimator: Any
    schema: Schema | None = None
    """How the training file was read, if there was one."""
    encoder: Encoder | None = None
    """What stands between a table's columns and the estimator."""


def save(model: Any, path: PathLike) -> None:
    """Write a fitted model, exactly and with its certificate. `path` is replaced whole or not at all."""
    model_name(model)
    check_is_fitted(model)
    write_model(path, StoredModel(model))


def load(path: PathLike) -> Any:
    """Read a model that `save` or `zerogap train` wrote, or one of LIBSVM's."""
    return read_model(path).estimator


def write_model(path: PathLike, stored: StoredModel) -> None:
    record = {
        "written_by": f"zerogap {zerogap.__version__}",
        "model": to_record(stored.estimator),
        "schema": stored.schema and stored.schema.to_dict(),
        "encoder": stored.encoder and stored.encoder.to_dict(),
    }
    write_record(path, record)


def read_model(path: PathLike) -> StoredModel:
    content = read_bytes(path)
    if not SIGNATURE.startswith(content[: len(SIGNATURE)]):
        raise InputError(f"{path} is not a model file of zerogap's or LIBSVM's, or its start was altered")
    try:
        record = parse_record(content, str(path))
        return StoredModel(
            from_record(record["model"]),
            record["schema"] and Schema.from_dict(record["schema"]),
            record["encoder"] and Encoder.from_dict(record["encoder"]),
        )
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is not a valid model file: {error!r}") from None
