# More topics for the harness of tests/verbs. They weigh the process, which sanitizers would upset.
pkg_check_modules(MLX5 REQUIRED IMPORTED_TARGET libmlx5)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(memory-tests ${sources})
target_link_libraries(memory-tests PRIVATE verbs-harness PkgConfig::MLX5)

add_executable(huge-page-tests huge/default_size.c)
target_link_libraries(huge-page-tests PRIVATE verbs-harness)
set_target_properties(huge-page-tests PROPERTIES ENABLE_EXPORTS ON)

# In a user namespace the tests may pin what they like, and mount over a file.
set(model unshare --map-root-user $<TARGET_FILE:mlxsim> --link roce)
set(on_stock)
set(on_ours $<TARGET_FILE:mlxv> run --)
set(options --device mlx5_0 --peer mlx5_1 --link roce)

foreach(provider stock ours)
	foreach(program memory huge-page)
		add_test(NAME ${program}.${provider} COMMAND ${model} -- ${on_${provider}}
			$<TARGET_FILE:${program}-tests> --provider ${provider} ${options})
	endforeach()
endforeach()
