include(../support/pytest.cmake)

add_library(remote-memory MODULE remote_memory.c)
add_library(s390-mmio MODULE s390_mmio.c)
target_include_directories(s390-mmio PRIVATE ..)
set_target_properties(remote-memory s390-mmio PROPERTIES
	LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# One process for both files, which share the disassembly.
add_pytest(cpus.machine-code test_barriers.py test_stores.py -k "not cross")

add_pytest(cpus.cross-machine-code test_barriers.py test_stores.py -k cross)
add_pytest(cpus.running test_running.py)
set_tests_properties(cpus.cross-machine-code cpus.running PROPERTIES
	LABELS all RESOURCE_LOCK cross-builds TIMEOUT 7200)
