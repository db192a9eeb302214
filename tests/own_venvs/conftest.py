"""These tests need environments of their own, so they run only when named: `make test-integrations`."""

import os

collect_ignore_glob = ["*"]

# Ray reads these as it is imported. The second keeps it on the loopback address, on Linux too.
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
