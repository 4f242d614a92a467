"""Writes the Parquet files of this folder, and beside each set the events that its writer reads back from it.

pip install pyarrow==27.0.0 duckdb==2.0.1 pandas==3.1.2 polars==2.2.0 && python generate.py
"""
import base64
import json
import math
import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq


def clock(text):
    """Keeps 3, 6 or 9 decimals of a second, or none."""
    whole, _, fraction = text.partition(".")
    fraction = fraction.ljust(9, "0")
    while fraction.endswith("000"):
        fraction = fraction[:-3]
    return whole + ("." + fraction if fraction else "")


def members(pairs):
    return "{" + ",".join(f"{key}:{value}" for key, value in pairs) + "}"


def as_json(scalar):
    kind, t = scalar.type, pa.types
    if not scalar.is_valid:
        return "null"
    if isinstance(kind, pa.JsonType):
        return json.dumps(json.loads(scalar.as_py()))
    if t.is_dictionary(kind):
        return as_json(scalar.value)
    if t.is_struct(kind):
        return members((json.dumps(name), text) for name in scalar if (text := as_json(scalar[name])) != "null")
    if t.is_map(kind):
        pairs = ((as_json(entry[0]), as_json(entry[1])) for entry in scalar.values)
        return members((key if key[0] == '"' else json.dumps(key), value) for key, value in pairs)
    if t.is_list(kind) or t.is_large_list(kind) or t.is_fixed_size_list(kind):
        return "[" + ",".join(map(as_json, scalar.values)) + "]"
    if t.is_timestamp(kind):
        return json.dumps(clock(str(np.datetime64(scalar.value, kind.unit))) + ("Z" if kind.tz else ""))
    if t.is_time(kind):
        return json.dumps(clock(str(np.datetime64(scalar.value, kind.unit))[11:]))
    value = scalar.as_py()
    if t.is_floating(kind):
        return str(kind.to_pandas_dtype()(value)) if math.isfinite(value) else "null"
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, bytes):
        try:
            value = value.decode()
        except UnicodeDecodeError:
            value = base64.b64encode(value).decode()
    return json.dumps(value, default=str, ensure_ascii=False)


def events(table):
    return "".join(as_json(row) + "\n" for batch in table.to_batches() for row in batch.to_struct_array())


def expect(name, table):
    with open(name + ".ndjson", "w", encoding="utf-8") as file:
        file.write(events(table))


def typed():
    def column(kind, *values):
        return pa.array(list(values) + [None] * (5 - len(values)), kind)

    def decimals(kind):
        most = "9" * (kind.precision - kind.scale) + "." + "9" * kind.scale
        return column(kind, Decimal(most), Decimal("-" + most), Decimal(0), Decimal(-1).scaleb(-kind.scale))

    columns = {
        "bool": column(pa.bool_(), True, False, None, True),
        "text": column(pa.string(), "", 'a "quote" and \\ in a long line\n', "Malmö 東京 🙂", "only plain letters"),
        "binary": column(pa.binary(), b"text", b"\xff\x00\xfe", b""),
        "fixed": column(pa.binary(3), b"abc", b"\xff\x00\xfe"),
        "uuid": column(pa.uuid(), uuid.UUID(int=2**127 + 10).bytes),
        "json": column(pa.json_(), '{ "a" :\n[1, "b"] }', "7", "[null]"),
        "date": column(pa.date32(), 0, -1, 19791, -719162),
        "time.ms": column(pa.time32("ms"), 0, 86399999),
        "time.us": column(pa.time64("us"), 1, 36000000000),
        "time.ns": column(pa.time64("ns"), 1, 36000120000000),
        "float16": column(pa.float16(), *map(np.float16, [0.1, 65504, 6e-8, -math.inf, math.nan])),
        "float32": column(pa.float32(), 0.1, 3.4028235e38, 1e-45, math.nan, -19.99),
        "float64": column(pa.float64(), 0.1 + 0.2, 1e300, -0.0, math.inf, 1234567.0),
        "nothing": column(pa.null()),
        "list": column(pa.list_(pa.int32()), [1, None, 3], [], None, [None]),
        "lists": column(pa.list_(pa.list_(pa.string())), [["a", "b"], [], None, ["c"]], [[]], []),
        "struct": column(pa.struct({"a": pa.int8(), "b": pa.struct({"c": pa.string()})}), {"a": 1, "b": {"c": "x"}}, {}, None, {"b": {}}),
        "items": column(pa.list_(pa.struct({"sku": pa.string(), "tags": pa.list_(pa.string())})), [{"sku": "a", "tags": ["x", "y"]}, None, {"tags": []}], []),
        "single": column(pa.list_(pa.struct({"only": pa.int8()})), [{"only": 1}, {"only": 2}]),
        "map": column(pa.map_(pa.string(), pa.float64()), [("a", 1.5), ("b", None), ("c", math.nan)], []),
        "maps": column(pa.map_(pa.int32(), pa.map_(pa.date32(), pa.list_(pa.bool_()))), [(1, [(0, [True, False]), (1, None)]), (-2, [])]),
    }
    for bits in 8, 16, 32, 64:
        columns[f"int{bits}"] = column(f"int{bits}", -(2 ** (bits - 1)), 2 ** (bits - 1) - 1, 0)
        columns[f"uint{bits}"] = column(f"uint{bits}", 2**bits - 1, 0)
    for kind in pa.decimal128(9, 2), pa.decimal128(18, 0), pa.decimal128(19, 19), pa.decimal128(38, 9), pa.decimal256(76, 10):
        columns[f"decimal{kind.precision}"] = decimals(kind)
    for unit, digits in ("ms", 3), ("us", 6), ("ns", 9):
        for name, zone in ("local", None), ("zoned", "Asia/Tokyo"):
            columns[f"{name}.{unit}"] = column(pa.timestamp(unit, zone), 1709996645 * 10**digits + 1, 1709996645 * 10**digits, -1, 0)
    return pa.table(columns)


def sales():
    """Enough rows for runs, several pages and several row groups."""
    rows = range(300)
    return pa.table({
        "loadedAt": pa.array([1710000000000 for _ in rows], pa.timestamp("ms", "UTC")),
        "timestamp": pa.array([1709978400000 + i * 1500 for i in rows], pa.timestamp("ms", "UTC")),
        "shop": [None if 100 < i < 160 else f"shop {i * i % 11}" for i in rows],
        "amount": pa.array([Decimal(i * 37) / 100 for i in rows], pa.decimal128(9, 2)),
        "n": pa.array([i * i * (-1) ** i for i in rows], pa.int32()),
        "paid": [i % 7 == 0 or i > 200 for i in rows],
        "tags": [[f"t{j}" for j in range(i % 4)] for i in rows],
    })


def with_pyarrow(name, table, **variants):
    readings = set()
    for variant, options in variants.items():
        pq.write_table(table, f"{name}.{variant}.parquet", store_schema=False, write_statistics=False, **options)
        read = pq.read_table(f"{name}.{variant}.parquet")
        readings.add(events(read))
    assert len(readings) == 1
    expect(name, read)


def main():
    with_pyarrow("types", typed(), default={}, plain=dict(use_dictionary=False, data_page_version="2.0", store_decimal_as_integer=True))
    small = dict(row_group_size=170, data_page_size=200, write_batch_size=40)
    deltas = dict(timestamp="DELTA_BINARY_PACKED", n="DELTA_BINARY_PACKED", shop="DELTA_BYTE_ARRAY", amount="DELTA_BYTE_ARRAY", paid="RLE")
    with_pyarrow(
        "sales", sales(),
        **{codec: dict(compression=codec) for codec in ("snappy", "gzip", "brotli", "lz4", "zstd")},
        pages=dict(compression="none", dictionary_pagesize_limit=100, **small),
        checksums=dict(write_page_checksum=True, data_page_version="2.0", **small),
        deltas=dict(compression="none", use_dictionary=False, column_encoding=deltas | {"tags.list.element": "DELTA_LENGTH_BYTE_ARRAY"}),
        split=dict(use_dictionary=False, column_encoding=dict.fromkeys(["timestamp", "n", "amount"], "BYTE_STREAM_SPLIT")),
    )

    pq.write_table(typed().select(["zoned.ns"]), "int96.pyarrow.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    expect("int96", pq.read_table("int96.pyarrow.parquet").cast(pa.schema({"zoned.ns": pa.timestamp("ns", "UTC")})))

    db = duckdb.connect()
    db.sql("""CREATE TABLE t AS SELECT i, TIMESTAMP '2024-03-09 10:00:00' + i * INTERVAL 1.5 SECOND AS local, to_timestamp(i) AS zoned,
        DATE '2024-03-09' + i::INT AS day, (i / 7)::DECIMAL(4, 1) AS d4, (-i / 7)::DECIMAL(18, 3) AS d18, (i * 1e20)::DECIMAL(38, 2) AS d38,
        md5(i::TEXT)::UUID AS id, (['new', 'paid'])[i % 2 + 1]::ENUM('new', 'paid') AS state, i / 3 AS third, 'text ' || i AS text,
        CASE WHEN i % 5 > 0 THEN {'tags': range(i % 3), 'map': MAP {'k': i}} END AS nested FROM range(40) AS r(i)""")
    for version in "v1", "v2":
        db.sql(f"COPY t TO 'duckdb.{version}.parquet' (PARQUET_VERSION {version})")
    expect("duckdb", db.sql("FROM 'duckdb.v2.parquet'").to_arrow_table())

    pl.from_arrow(typed().drop_columns(["decimal76", "uuid", "json", "map", "maps"])).write_parquet("polars.default.parquet", statistics=False)
    expect("polars", pl.read_parquet("polars.default.parquet").to_arrow(compat_level=pl.CompatLevel.oldest()))

    frame = pd.DataFrame({"kind": pd.Categorical(["a", None, "b"]), "n": [1, math.nan, 3]}, index=pd.date_range("2024-03-09", periods=3, name="day"))
    frame.to_parquet("pandas.default.parquet")
    expect("pandas", pa.Table.from_pandas(pd.read_parquet("pandas.default.parquet")))


if __name__ == "__main__":
    main()
