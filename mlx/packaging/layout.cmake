# Where things are. The build tree is laid out like an installation, and the commands find their
# parts by paths relative to themselves, so they work in place and wherever they are installed.
include(GNUInstallDirs)

# The build tree stands for the prefix, or for the root if the caller has put a folder outside it.
set(mirrored ${CMAKE_INSTALL_PREFIX})
foreach(kind BINDIR LIBDIR LIBEXECDIR)
	file(RELATIVE_PATH from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_${kind}})
	if(from_prefix MATCHES "^\\.\\.(/|$)")
		set(mirrored /)
	endif()
endforeach()

foreach(kind BINDIR LIBDIR LIBEXECDIR)
	file(RELATIVE_PATH path ${mirrored} ${CMAKE_INSTALL_FULL_${kind}})
	set(BUILD_${kind} ${PROJECT_BINARY_DIR}/${path})
	file(RELATIVE_PATH ${kind}_FROM_BINDIR
		${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_${kind}})
endforeach()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${BUILD_BINDIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${BUILD_LIBDIR})

# Everything that mlxsim needs beside itself.
set(MLXSIM_DIR ${BUILD_LIBEXECDIR}/mlxsim)
set(MLXSIM_DIR_FROM_BINDIR ${LIBEXECDIR_FROM_BINDIR}/mlxsim)
