add_executable(mlxv main.c run.c)
target_include_directories(mlxv PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(mlxv PRIVATE
	STAND_IN_FROM_BINDIR="${LIBDIR_FROM_BINDIR}/mlxv/$<TARGET_FILE_NAME:mlxv-stand-in>")
add_dependencies(mlxv mlxv-stand-in)
