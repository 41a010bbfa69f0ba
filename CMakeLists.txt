cmake_minimum_required(VERSION 3.18)
project(mlxv VERSION 0.1.0 DESCRIPTION "A libibverbs provider for ConnectX adapters" LANGUAGES C)

option(BUILD_TESTING "Build the tests and the benchmark" ON)
option(MLXV_BUILD_TESTS "Turn off to build the benchmark without the tests" ON)
option(MLXV_BUILD_BENCHMARK "Turn off to leave out the benchmark, and its libraries" ON)
set(MLXV_BUILD_MODEL "" CACHE STRING "Build mlxsim: ON, OFF, or empty to follow BUILD_TESTING")

if(MLXV_BUILD_MODEL STREQUAL "")
	set(MLXV_BUILD_MODEL ${BUILD_TESTING})
endif()
if(BUILD_TESTING AND (MLXV_BUILD_TESTS OR MLXV_BUILD_BENCHMARK) AND NOT MLXV_BUILD_MODEL)
	message(FATAL_ERROR "The tests and the benchmark run on mlxsim. "
		"With -DMLXV_BUILD_MODEL=OFF, also give -DBUILD_TESTING=OFF.")
endif()

if(NOT CMAKE_BUILD_TYPE)
	set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes)

include(mlx/packaging/layout.cmake)

find_package(PkgConfig REQUIRED)
pkg_check_modules(IBVERBS REQUIRED IMPORTED_TARGET libibverbs)

add_subdirectory(kernel-abi)
add_subdirectory(mlx)

if(BUILD_TESTING)
	enable_testing()
	if(MLXV_BUILD_BENCHMARK)
		add_subdirectory(perf)
	endif()
	if(MLXV_BUILD_TESTS)
		add_subdirectory(tests)
	else()
		add_subdirectory(tests/support)
	endif()
endif()

include(mlx/packaging/install.cmake)
include(mlx/packaging/packages.cmake)
