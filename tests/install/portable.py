"""The end-to-end tests that lean on a build's processor, C library or CUDA headers. Each build here runs them."""

# ruff: noqa: F401
from e2e.test_decoding import (
    test_allocations,
    test_captured_graph,
    test_copies_and_memsets,
    test_gpu_times_are_on_the_calls_clock,
    test_launches,
    test_nvtx_ranges_and_names,
)
from e2e.test_host_races import (
    test_finding_names_both_sides_and_only_the_programs_frames,
    test_one_fault_for_each_copy_and_one_finding_for_the_site,
)
from e2e.test_interception import (
    test_each_library_reaches_its_own_runtime,
    test_look_ups,
    test_newer_entry_point_passes_through_and_is_named,
    test_probing_finds_what_it_would_without_the_shim,
)
from e2e.test_rules import test_launch_config_gives_limit_and_value, test_leaks
