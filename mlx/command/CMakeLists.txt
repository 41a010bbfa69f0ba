add_subdirectory(startup)

pkg_check_modules(MLXV_PLUMBING REQUIRED IMPORTED_TARGET glib-2.0>=2.66 jansson libelf libnl-3.0)

add_executable(mlxv
	config.c enable.c main.c parts.c run.c
	doctor/devices.c doctor/doctor.c doctor/netlink.c doctor/program.c doctor/providers.c
	doctor/report.c doctor/sysfs.c doctor/system.c doctor/trial.c)
target_link_libraries(mlxv PRIVATE kernel-abi PkgConfig::MLXV_PLUMBING)
target_compile_definitions(mlxv PRIVATE
	STAND_IN_FROM_BINDIR="${LIBDIR_FROM_BINDIR}/mlxv/$<TARGET_FILE_NAME:mlxv-stand-in>"
	PRELOAD_FROM_BINDIR="${LIBDIR_FROM_BINDIR}/mlxv/run/$<TARGET_PROPERTY:mlxv-preload,LINKS>"
	USHER_FROM_BINDIR="${LIBDIR_FROM_BINDIR}/mlxv/run/${USHER_SONAME}"
	PLUGIN_FROM_BINDIR="${LIBDIR_FROM_BINDIR}/libibverbs/$<TARGET_FILE_NAME:mlxv-plugin>")
add_dependencies(mlxv mlxv-preload mlxv-stand-in mlxv-usher)
