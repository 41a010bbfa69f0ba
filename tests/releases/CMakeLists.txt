include(../support/pytest.cmake)

add_executable(traffic-1.0 traffic_1_0.c)
target_link_libraries(traffic-1.0 PRIVATE verbs-support)

add_library(old-kernel MODULE old_kernel.c)
target_include_directories(old-kernel PRIVATE ${PROJECT_SOURCE_DIR}/tests)
set_target_properties(old-kernel PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_pytest(releases.declining test_declining.py)
add_pytest(releases.adapters test_adapters.py)
add_pytest(releases.symbols test_symbols.py)

add_pytest(releases.matrix test_matrix.py)
add_pytest(releases.layouts test_layouts.py)
set_tests_properties(releases.matrix releases.layouts PROPERTIES
	LABELS all RESOURCE_LOCK conda TIMEOUT 7200)
