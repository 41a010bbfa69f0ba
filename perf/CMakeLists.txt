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
	bench/host.c
	bench/lane.c
	bench/main.c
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
	bench/worker.c)
target_link_libraries(mlxv-bench PRIVATE
	verbs-support PkgConfig::BENCH_LIBRARIES Zydis::Zydis Threads::Threads ${CMAKE_DL_LIBS} m)
add_dependencies(mlxv-bench mlxsim mlxv)
