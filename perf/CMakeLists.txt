if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
	message(STATUS "Not building mlxv-bench: it flushes caches only on x86-64 and aarch64")
	return()
endif()

pkg_check_modules(BENCH_LIBRARIES REQUIRED IMPORTED_TARGET glib-2.0>=2.68 jansson libmlx5)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS bench/*.c)
list(FILTER sources EXCLUDE REGEX "/stepper[^/]*$")
add_executable(mlxv-bench ${sources})
target_compile_definitions(mlxv-bench PRIVATE MLXV_VERSION="${PROJECT_VERSION}")
target_link_libraries(mlxv-bench PRIVATE
	verbs-support PkgConfig::BENCH_LIBRARIES Threads::Threads ${CMAKE_DL_LIBS} m)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
	find_package(zydis 4 REQUIRED)
	target_sources(mlxv-bench PRIVATE bench/stepper.c)
	target_link_libraries(mlxv-bench PRIVATE Zydis::Zydis)
else()
	target_sources(mlxv-bench PRIVATE bench/stepper-absent.c)
endif()
add_dependencies(mlxv-bench mlxsim mlxv)

# The benchmark must not report on a run that was not what it claims.
set(worker $<TARGET_FILE:mlxv-bench> --worker post_send/write --provider)
add_test(NAME benchmark.wrong-provider COMMAND mlxsim --held -- ${worker} ours)
add_test(NAME benchmark.failed-request COMMAND mlxsim --held --inject wqe=1000 -- ${worker} stock)
set_tests_properties(benchmark.wrong-provider PROPERTIES PASS_REGULAR_EXPRESSION "not by ours")
set_tests_properties(benchmark.failed-request PROPERTIES PASS_REGULAR_EXPRESSION "a request failed")

if(MLXV_BUILD_TESTS)
	include(${PROJECT_SOURCE_DIR}/tests/support/pytest.cmake)
	set(configuration -c ${PROJECT_SOURCE_DIR}/tests/pytest.ini)
	add_pytest(benchmark.reports test_bench.py ${configuration} -k "not guest")
	add_pytest(benchmark.guest test_bench.py ${configuration} -k guest)
	set_tests_properties(benchmark.guest PROPERTIES LABELS all)
endif()

if(NOT TARGET Zydis::Zydis OR NOT CMAKE_BUILD_TYPE MATCHES "^Rel"
		OR CMAKE_C_FLAGS MATCHES "sanitize|coverage")
	message(STATUS "Not guarding instruction counts: that takes a plain, optimised x86-64 build")
	return()
endif()
foreach(isa best baseline)
	add_test(NAME benchmark.guard-${isa}
		COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/guard $<TARGET_FILE:mlxv-bench>)
endforeach()
set_tests_properties(benchmark.guard-baseline PROPERTIES ENVIRONMENT MLXV_ISA=baseline)
