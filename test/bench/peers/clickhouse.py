"""Runs ClickHouse on the folder given. Each line of input is a statement, and is answered by a line of JSON."""

import json
import sys
import time

from chdb import session

# Only a statement that sets use_uncompressed_cache fills that cache.
clickhouse = session.Session(sys.argv[1] + "?uncompressed_cache_size=4000000000")
for statement in sys.stdin:
    began = time.perf_counter()
    result = clickhouse.query(statement, "TabSeparated")
    seconds = time.perf_counter() - began
    print(json.dumps({"seconds": seconds, "text": result.bytes().decode()}), flush=True)
