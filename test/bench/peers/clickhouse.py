"""Runs ClickHouse on the folder given. Each line of input is a statement, and is answered by a line of JSON."""

import json
import sys
import time

from chdb import session

clickhouse = session.Session(sys.argv[1])
for statement in sys.stdin:
    began = time.perf_counter()
    result = clickhouse.query(statement, "TabSeparated")
    seconds = time.perf_counter() - began
    print(json.dumps({"seconds": seconds, "text": result.bytes().decode()}), flush=True)
