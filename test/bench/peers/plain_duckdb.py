"""Runs DuckDB with its default settings. Each line of input is a statement, and is answered by a line of JSON."""

import json
import sys
import time

import duckdb

connection = duckdb.connect()
connection.execute("SET enable_progress_bar = false; SET parquet_metadata_cache = true")
for statement in sys.stdin:
    began = time.perf_counter()
    rows = connection.execute(statement).fetchall()
    seconds = time.perf_counter() - began
    print(json.dumps({"seconds": seconds, "text": "".join("\t".join(map(str, row)) + "\n" for row in rows)}), flush=True)
