"""The like of portable.py, for a build that also has the programs that nvcc compiles."""

# ruff: noqa: F401
from e2e.test_runtime import (
    level,
    runtime,
    test_all_calls_changes_no_finding_and_keeps_gpu_times,
    test_errors_that_never_reach_the_driver,
    test_launch_is_blamed_on_its_line_not_on_the_stub,
    test_structures_pass_by_value,
)
