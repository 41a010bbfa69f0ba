pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)

add_executable(lock-threads contest.c threads.c)
target_link_libraries(lock-threads PRIVATE provider-objects robustness-support PkgConfig::SECCOMP)
add_test(NAME robustness.lock.threads COMMAND lock-threads)

# spin's exit status says nothing, and it writes its files where it runs.
function(add_model_check name model verdict)
	list(TRANSFORM ARGN PREPEND -D)
	file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
	add_test(NAME robustness.lock.${name}
		COMMAND spin ${ARGN} -run ${OPTIMISATION} -DSAFETY -m10000000
			${CMAKE_CURRENT_SOURCE_DIR}/model/${model}.pml
		WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
	set_tests_properties(robustness.lock.${name} PROPERTIES
		PASS_REGULAR_EXPRESSION ${verdict}
		FAIL_REGULAR_EXPRESSION "depth too small;out of memory")
endfunction()

set(HOLDS "errors: 0")
set(TWO_INSIDE "pan:1: assertion violated")
set(STUCK "pan:1: invalid end state")

# Only the large searches repay an optimised verifier.
set(OPTIMISATION -O1)
add_model_check(model-with-handlers tasks ${HOLDS} NESTS)
add_model_check(model-with-both tasks ${HOLDS} MOVES NESTS STALLS)
add_model_check(model-three-threads tasks ${HOLDS} CONTENDERS=3)
set_tests_properties(robustness.lock.model-with-both robustness.lock.model-three-threads
	PROPERTIES LABELS all)

set(OPTIMISATION -O0)
add_model_check(model-with-moves tasks ${HOLDS} MOVES STALLS)
add_model_check(model-one-at-a-time tasks ${HOLDS} MOVES ONE_AT_A_TIME)
add_model_check(model-without-barrier tasks ${TWO_INSIDE} NO_BARRIER)

add_model_check(flawed-with-plain-threads tasks ${HOLDS} FLAWED)
add_model_check(flawed-with-moves tasks ${TWO_INSIDE} FLAWED MOVES NO_CONTROL)
add_model_check(flawed-with-control-verbs tasks ${TWO_INSIDE} FLAWED MOVES ONLY_CONTROL)
add_model_check(flawed-with-handlers tasks ${TWO_INSIDE} FLAWED NESTS)
add_model_check(flawed-with-a-stall tasks ${STUCK} FLAWED STALLS)

add_model_check(register register ${HOLDS})
add_model_check(register-without-barrier register "pan:1: assertion violated .*stopped" NO_BARRIER)
