pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)

add_executable(lock-threads contest.c threads.c ${PROJECT_SOURCE_DIR}/mlx/base/lock.c)
target_include_directories(lock-threads PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(lock-threads PRIVATE robustness-support PkgConfig::SECCOMP)
add_test(NAME robustness.lock.threads COMMAND lock-threads)

# spin's exit status says nothing, and it writes its files where it runs.
function(add_model_check name verdict)
	file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
	add_test(NAME robustness.lock.${name}
		COMMAND spin ${ARGN} -run -DSAFETY -m10000000 ${CMAKE_CURRENT_SOURCE_DIR}/lock.pml
		WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
	set_tests_properties(robustness.lock.${name} PROPERTIES
		PASS_REGULAR_EXPRESSION ${verdict}
		FAIL_REGULAR_EXPRESSION "depth too small;out of memory")
endfunction()

add_model_check(model "errors: 0" -DTHREADS=2)
add_model_check(model-one-at-a-time "errors: 0" -DTHREADS=2 -DONE_AT_A_TIME)
add_model_check(model-plainly "errors: 0" -DTHREADS=2 -DPLAINLY)
add_model_check(model-without-barrier "assertion violated" -DTHREADS=2 -DNO_BARRIER)
add_model_check(model-three-threads "errors: 0" -DTHREADS=3)
set_tests_properties(robustness.lock.model-three-threads PROPERTIES LABELS all)
