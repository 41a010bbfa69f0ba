if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
	message(STATUS "Not building mlxv-bench: it counts x86-64 instructions")
	return()
endif()

pkg_check_modules(BENCH_LIBRARIES REQUIRED IMPORTED_TARGET glib-2.0>=2.68 jansson)
find_package(zydis 4 REQUIRED)
find_package(Threads REQUIRED)

add_executable(mlxv-bench
	bench/compare.c
	bench/contender.c
	bench/control.c
	bench/delivery.c
	bench/handover.c
	bench/host.c
	bench/lane.c
	bench/main.c
	bench/paced.c
	bench/poll-loops.c
	bench/post-loops.c
	bench/queues.c
	bench/report.c
	bench/requests.c
	bench/rows.c
	bench/stepper.c
	bench/table.c
	bench/testbed.c
	bench/traffic.c
	bench/wear.c
	bench/worker.c)
target_link_libraries(mlxv-bench PRIVATE
	verbs-support PkgConfig::BENCH_LIBRARIES Zydis::Zydis Threads::Threads ${CMAKE_DL_LIBS} m)
add_dependencies(mlxv-bench mlxsim mlxv)

# The benchmark must not report on a run that was not what it claims.
set(worker $<TARGET_FILE:mlxv-bench> --worker post_send/write --provider)
add_test(NAME benchmark.wrong-provider COMMAND mlxsim --held -- ${worker} ours)
add_test(NAME benchmark.failed-request COMMAND mlxsim --held --inject wqe=1000 -- ${worker} stock)
set_tests_properties(benchmark.wrong-provider PROPERTIES PASS_REGULAR_EXPRESSION "not by ours")
set_tests_properties(benchmark.failed-request PROPERTIES PASS_REGULAR_EXPRESSION "a request failed")

if(NOT CMAKE_BUILD_TYPE MATCHES "^Rel" OR CMAKE_C_FLAGS MATCHES "sanitize|coverage")
	message(STATUS "Not guarding instruction counts: the build is unoptimised or instrumented")
	return()
endif()

set(guarded_isas baseline)
file(STRINGS /proc/cpuinfo has_avx2 REGEX "^flags.* avx2 " LIMIT_COUNT 1)
if(has_avx2)
	list(APPEND guarded_isas avx2)
else()
	message(STATUS "Guarding only the baseline instruction counts: this CPU lacks AVX2")
endif()
foreach(isa IN LISTS guarded_isas)
	add_test(NAME benchmark.guard-${isa}
		COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/guard $<TARGET_FILE:mlxv-bench> ${isa})
endforeach()
