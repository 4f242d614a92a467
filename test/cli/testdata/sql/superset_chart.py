"""Takes a new Superset from connecting to the shop at a URL to a chart, by the API that its pages use, and prints acme's totals."""

import json
import os
import pathlib
import sys

settings = pathlib.Path(os.environ["SUPERSET_HOME"], "settings.py")
settings.write_text("SECRET_KEY = 'for one test only, and long enough for that'\nWTF_CSRF_ENABLED = False\nTALISMAN_ENABLED = False\nRATELIMIT_ENABLED = False\n")
os.environ["SUPERSET_CONFIG_PATH"] = str(settings)

from superset.app import create_app

app = create_app()
with app.app_context():
    from flask_appbuilder import Model
    from superset import appbuilder, db, security_manager

    Model.metadata.create_all(db.engine)  # which is quicker than its migrations
    appbuilder.add_permissions(update_perms=True)
    security_manager.sync_role_definitions()
    security_manager.add_user("admin", "A", "B", "admin@example.com", security_manager.find_role("Admin"), "admin")
    db.session.commit()

client = app.test_client()
client.post("/login/", data={"username": "admin", "password": "admin"})


def call(path, body=None):
    response = client.open("/api/v1/" + path, method="GET" if body is None else "POST", json=body)
    assert response.status_code < 300, (path, response.text)
    return response.json


source = {"database_name": "widerow", "sqlalchemy_uri": sys.argv[1] + "?options=-c%20tenant%3Dacme"}
call("database/test_connection/", source)
database = call("database/", source)["id"]
assert "cube" in call(f"database/{database}/schemas/")["result"]
assert "sales" in [table["value"] for table in call(f"database/{database}/tables/?q=(schema_name:cube)")["result"]]
assert "margin" not in [column["name"] for column in call(f"database/{database}/table_metadata/?schema=archive&name=orders")["columns"]]
count = call("sqllab/execute/", {"database_id": database, "sql": "SELECT count(*) AS n FROM archive.orders"})["data"][0]["n"]

dataset = call("dataset/", {"database": database, "schema": "cube", "table_name": "sales"})["id"]
revenue = {"expressionType": "SIMPLE", "aggregate": "SUM", "column": {"column_name": "revenue"}, "label": "revenue"}
buyers = {"expressionType": "SQL", "sqlExpression": "MEASURE(buyers)", "label": "buyers"}
month = {"columnType": "BASE_AXIS", "expressionType": "SQL", "sqlExpression": "time", "label": "time", "timeGrain": "P1M"}
year = [{"col": "time", "op": "TEMPORAL_RANGE", "val": "2024-01-01 : 2025-01-01"}]
queries = [
    {"columns": [month, "device"], "metrics": [revenue, buyers], "filters": year, "series_columns": ["device"], "series_limit": 5, "orderby": [[revenue, False]]},
    {"metrics": [buyers], "filters": year},
]
context = {"datasource": {"id": dataset, "type": "table"}, "queries": queries}
chart = call("chart/", {"slice_name": "Sales", "viz_type": "echarts_timeseries_line", "datasource_id": dataset, "datasource_type": "table", "query_context": json.dumps(context)})["id"]
lines, total = call(f"chart/{chart}/data/")["result"]
assert len({row["time"] for row in lines["data"]}) == 5, lines
print(count, f"{sum(float(row['revenue']) for row in lines['data']):.12g}", total["data"][0]["buyers"])
