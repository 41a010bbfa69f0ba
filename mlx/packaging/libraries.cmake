# Links the provider's objects into its three libraries.
find_package(Threads REQUIRED)

# None may be unloaded: libibverbs keeps our driver, and threads our exit handler.
function(add_provider_library name on_standby)
	add_library(${name} SHARED verbs/driver.c ${ARGN})
	target_compile_definitions(${name} PRIVATE ON_STANDBY=${on_standby})
	target_compile_options(${name} PRIVATE -fno-strict-aliasing)
	target_link_libraries(${name} PRIVATE ${PROVIDER_OBJECTS} Threads::Threads)
	target_link_options(${name} PRIVATE LINKER:-z,nodelete)
endfunction()

function(link_beside target)
	foreach(name IN LISTS ARGN)
		add_custom_command(TARGET ${target} POST_BUILD VERBATIM
			COMMAND ln -sf $<TARGET_FILE_NAME:${target}> $<TARGET_FILE_DIR:${target}>/${name})
	endforeach()
endfunction()

# libibverbs looks for a plugin under its private ABI number, which is that of the release that last
# changed it. Links for releases to come let us decline there, where it would warn of a missing file.
set(LATER_PRIVATE_ABIS 57 59)
foreach(abi RANGE 64 80)
	list(APPEND LATER_PRIVATE_ABIS ${abi})
endforeach()

function(add_plugin target name on_standby)
	add_provider_library(${target} ${on_standby})
	set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}-rdmav34)
	list(TRANSFORM LATER_PRIVATE_ABIS REPLACE ".+" "lib${name}-rdmav\\0.so" OUTPUT_VARIABLE links)
	link_beside(${target} ${links})
	set_target_properties(${target} PROPERTIES LINKS "${links}")
endfunction()

add_plugin(mlxv-plugin mlxv false)
add_plugin(mlxv-standby mlxv-standby true)

add_provider_library(mlxv-stand-in false ${DIRECT_VERBS})
set(SYMBOL_VERSIONS ${CMAKE_CURRENT_SOURCE_DIR}/dv/libmlx5.map)
set(links libmlx5.so.1 libmlx5.so)
set_target_properties(mlxv-stand-in PROPERTIES
	NO_SONAME ON
	LINK_DEPENDS ${SYMBOL_VERSIONS}
	LIBRARY_OUTPUT_DIRECTORY ${BUILD_LIBDIR}/mlxv
	LINKS "${links}")
target_link_options(mlxv-stand-in PRIVATE
	LINKER:-soname,libmlx5.so.1 "LINKER:--version-script=${SYMBOL_VERSIONS}")
link_beside(mlxv-stand-in ${links})
