add_executable(write-sysfs write_sysfs.c)
target_link_libraries(write-sysfs PRIVATE sim-uverbs)
set_target_properties(write-sysfs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(last_file ${MLXSIM_DIR}/sys/roce/class/infiniband_verbs/abi_version)
add_custom_command(OUTPUT ${last_file}
	COMMAND ${CMAKE_COMMAND} -E rm -rf ${MLXSIM_DIR}/sys
	COMMAND write-sysfs ${MLXSIM_DIR}/sys DEPENDS write-sysfs
	COMMENT "Writing mlxsim's sysfs" VERBATIM)
add_custom_target(mlxsim-sysfs DEPENDS ${last_file})
