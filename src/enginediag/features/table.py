"""The Parquet tables of windows that users get, written and read a batch at a time.

Arrays go through Arrow's buffers, because its converters import pandas and that doubles a job's start-up.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from enginediag.arrays import Columns

FORMAT_VERSION = 1
METADATA_KEY = "enginediag"


def _to_arrow(values: NDArray[Any]) -> pa.Array:
    if values.dtype.kind == "U":
        texts = [text.encode(errors="backslashreplace") for text in values.tolist()]
        ends = np.cumsum([0, *map(len, texts)], dtype=np.int32)
        return pa.Array.from_buffers(
            pa.string(), len(texts), [None, pa.py_buffer(ends), pa.py_buffer(b"".join(texts))]
        )
    buffers, width = [None, pa.py_buffer(np.ascontiguousarray(values).ravel())], values[0].size
    if values.dtype == np.uint8:
        return pa.Array.from_buffers(pa.binary(width), len(values), buffers)
    flat = pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), values.size, buffers)
    return flat if values.ndim == 1 else pa.FixedSizeListArray.from_arrays(flat, width)


def _to_numpy(array: pa.Array, layout: dict[str, Any]) -> NDArray[Any]:
    if layout["dtype"] == "str":
        return np.array(array.to_pylist())
    flat = array.values if pa.types.is_nested(array.type) else array
    shape = (len(array), *layout["shape"])
    return np.frombuffer(flat.buffers()[1], layout["dtype"], count=int(np.prod(shape))).reshape(shape)


def write_table(path: Path, batches: Iterable[Columns], notes: dict[str, Any]) -> None:
    """A row group a batch. `notes` go into the file's metadata."""
    writer = None
    for columns in batches:
        batch = pa.RecordBatch.from_arrays([_to_arrow(values) for values in columns.values()], list(columns))
        if writer is None:
            layouts = {
                name: {"dtype": "str" if v.dtype.kind == "U" else v.dtype.name, "shape": v.shape[1:]}
                for name, v in columns.items()
            }
            # Pictures and floats barely compress, and trying is most of the cost of writing them.
            options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
            writer = pq.ParquetWriter(path, batch.schema, store_schema=False, **options)
        writer.write_batch(batch)
    assert writer is not None
    metadata = {"format_version": FORMAT_VERSION, "columns": layouts, **notes}
    writer.add_key_value_metadata({METADATA_KEY: json.dumps(metadata)})
    writer.close()


def _notes(file: pq.ParquetFile) -> dict[str, Any]:
    return json.loads(file.metadata.metadata[METADATA_KEY.encode()])


def table_notes(path: str | Path) -> dict[str, Any]:
    with pq.ParquetFile(path) as file:
        return _notes(file)


def read_batches(path: str | Path) -> Iterator[Columns]:
    """The batches as they were written."""
    with pq.ParquetFile(path) as file:
        layouts = _notes(file)["columns"]
        for group in range(file.num_row_groups):
            table = file.read_row_group(group, list(layouts), use_threads=False)
            yield {name: _to_numpy(table[name].combine_chunks(), layouts[name]) for name in layouts}
