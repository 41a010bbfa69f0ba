add_library(queue-rig STATIC cqes.c generate.c head_start.c rig.c stream.c stub_kernel.c
	reference/poller.c reference/receiver.c reference/sender.c reference/wqe.c)
target_include_directories(queue-rig PUBLIC .)
target_link_libraries(queue-rig PUBLIC provider-objects robustness-support)

foreach(program properties scenarios)
	add_executable(queue-${program} ${program}.c)
	target_link_libraries(queue-${program} PRIVATE queue-rig)
endforeach()

foreach(isa baseline avx2)
	add_test(NAME robustness.properties.${isa} COMMAND queue-properties 1 500)
	add_test(NAME robustness.scenarios.${isa} COMMAND queue-scenarios)
	set_tests_properties(robustness.properties.${isa} robustness.scenarios.${isa} PROPERTIES
		ENVIRONMENT "MLXV_ISA=${isa};MLXV_LOG=off")
endforeach()

# ./fuzz configures a build of its own, in which these are linked and everything is instrumented.
foreach(emphasis WORK_REQUESTS COMPLETIONS)
	string(REPLACE _ - stream ${emphasis})
	string(TOLOWER ${stream} stream)
	if(CMAKE_C_FLAGS MATCHES fuzzer-no-link)
		add_executable(fuzz-${stream} fuzz.c)
		target_link_options(fuzz-${stream} PRIVATE -fsanitize=fuzzer)
	else()
		add_library(fuzz-${stream} OBJECT fuzz.c)
	endif()
	target_compile_definitions(fuzz-${stream} PRIVATE EMPHASIS=${emphasis})
	target_link_libraries(fuzz-${stream} PRIVATE queue-rig)
endforeach()
add_test(NAME robustness.fuzz COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fuzz
	${CMAKE_CURRENT_BINARY_DIR}/fuzz-build -seed=1 -runs=3000)
