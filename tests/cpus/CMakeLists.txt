include(../support/pytest.cmake)

add_library(remote-memory MODULE EXCLUDE_FROM_ALL remote_memory.c)
set_target_properties(remote-memory PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_pytest(cpus.barriers test_barriers.py::test_this_build)

add_pytest(cpus.cross-barriers test_barriers.py::test_cross_build)
add_pytest(cpus.running test_running.py)
set_tests_properties(cpus.cross-barriers cpus.running PROPERTIES
	LABELS all RESOURCE_LOCK cross-builds TIMEOUT 7200)
