"""Sends the calls that segment_test.go expects, to the server that the argument names."""

import sys
from datetime import datetime, timezone

from segment.analytics import Client

errors = []
analytics = Client("app", host=sys.argv[1], gzip=True, on_error=lambda error, _: errors.append(error))
then = datetime(2024, 3, 9, 10, 0, 0, 250000, timezone.utc)

analytics.identify("ann", {"name": "Åsa 東京"})
analytics.page("ann", name="Home")
analytics.screen("ann", name="Cart")
analytics.group("ann", "acme")
analytics.alias("a1", "ann")
for order in range(1, 301):
    analytics.track(f"u{order % 7}", "Order Completed", {"revenue": order + 0.25}, timestamp=then)
analytics.shutdown()
sys.exit(str(errors) if errors else 0)
