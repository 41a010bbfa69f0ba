add_compile_definitions(MLXV_VERSION="${PROJECT_VERSION}")
set(CMAKE_C_VISIBILITY_PRESET hidden)
add_link_options(LINKER:--build-id) # by which a debugger finds the packaged symbols
find_package(Threads REQUIRED)

add_subdirectory(provider)
add_subdirectory(command)
if(MLXV_BUILD_MODEL)
	add_subdirectory(model)
endif()
