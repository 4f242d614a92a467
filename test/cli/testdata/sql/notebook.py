"""Uses the shop at a URL from psycopg, SQLAlchemy and pandas, and prints acme's totals."""

import datetime
import decimal
import sys
import threading

import pandas
import psycopg
import sqlalchemy

url = sys.argv[1]
april = datetime.datetime(2024, 4, 1, tzinfo=datetime.UTC)

with psycopg.connect(url, options="-c tenant=acme", sslmode="require") as connection:
    notices = []
    connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    want = connection.execute("SELECT sum(revenue) FROM archive.orders WHERE time >= '2024-04-01 00:00Z' AND country IN ('SE', 'NO')").fetchone()
    assert isinstance(want[0], decimal.Decimal)
    for binary in [False, True] * 4:  # psycopg prepares a statement that it has seen five times
        cursor = connection.execute("SELECT sum(revenue) FROM cube.sales WHERE time >= %s AND country = ANY(%s)", [april, ["SE", "NO"]], binary=binary)
        assert cursor.fetchone() == want
    values = (True, 7, 0.5, "it's", None, april, april.date(), decimal.Decimal("19.9"), b"\x00", datetime.timedelta(days=1, seconds=2))
    assert connection.execute("SELECT " + ", ".join(["%s"] * len(values)), values).fetchone() == values
    connection.execute("SELECT sum(orders) FROM cube.sales WHERE time >= '2024-04-01 10:30'")
    assert "whole buckets" in notices[0], notices
    threading.Timer(1, connection.cancel_safe).start()
    try:
        connection.execute("SELECT count(*) FROM range(1000000000000) a(n) WHERE hash(n) = 1")
        sys.exit("the statement was not cancelled")
    except psycopg.errors.QueryCanceled:
        connection.rollback()

engine = sqlalchemy.create_engine(url.replace("postgresql", "postgresql+psycopg", 1), connect_args={"options": "-c tenant=acme"})
inspector = sqlalchemy.inspect(engine)
assert "graph" in inspector.get_schema_names()
assert sorted(inspector.get_table_names("cube")) == ["by-device", "costs", "sales"]
metadata = sqlalchemy.MetaData()
metadata.reflect(engine, schema="cube")
sales = metadata.tables["cube.sales"]
assert sales.c.time.type.timezone and isinstance(sales.c.revenue.type, sqlalchemy.Numeric)

events = pandas.read_sql_table("orders", engine, schema="archive")
assert events["time"].dt.tz is not None and events["large"].dtype == bool
report = pandas.read_sql(sqlalchemy.select(sqlalchemy.func.sum(sales.c.revenue).label("revenue"), sqlalchemy.func.measure(sales.c.buyers).label("buyers")), engine)
print(len(events), f"{report.revenue[0]:.12g}", report.buyers[0])
