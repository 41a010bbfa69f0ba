# Every folder here registers its own tests with ctest. Two labels decide what tests/run selects:
#   all     slow; run only by tests/run --all
#   device  needs the real adapter that MLXV_TEST_DEVICE names; run only by tests/run --device

# Test programs stay beside their CMake files, out of bin/.
unset(CMAKE_RUNTIME_OUTPUT_DIRECTORY)

file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
foreach(list IN LISTS lists)
	get_filename_component(folder ${list} DIRECTORY)
	add_subdirectory(${folder})
endforeach()

foreach(linter clang-format clang-tidy warnings sparse layers shellcheck mypy)
	add_test(NAME lint.${linter} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/lint --only ${linter}
		--compile-commands ${PROJECT_BINARY_DIR})
	set_tests_properties(lint.${linter} PROPERTIES LABELS lint RUN_SERIAL ON)
endforeach()
