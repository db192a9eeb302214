import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("reference")

# The same examples on every run, and no failure because a machine is slow or a kernel compiles.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
