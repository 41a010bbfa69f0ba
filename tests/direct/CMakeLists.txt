# More topics for the harness of tests/verbs, in a program of their own because it links libmlx5.
pkg_check_modules(MLX5 REQUIRED IMPORTED_TARGET libmlx5)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(direct-tests ${sources})
target_link_libraries(direct-tests PRIVATE verbs-harness PkgConfig::MLX5)
