add_compile_definitions(MLXV_VERSION="${PROJECT_VERSION}")
set(CMAKE_C_VISIBILITY_PRESET hidden)
find_package(Threads REQUIRED)

add_subdirectory(provider)
add_subdirectory(command)
if(MLXV_BUILD_MODEL)
	add_subdirectory(model)
endif()
