# Links the provider's objects into its three libraries.
set(USHER_SONAME libmlxv-usher-rdmav34.so)

# None may be unloaded: libibverbs keeps our driver.
function(add_provider_library name role)
	add_library(${name} SHARED verbs/driver.c ${ARGN})
	target_compile_definitions(${name} PRIVATE ROLE=${role} USHER_SONAME="${USHER_SONAME}")
	target_compile_options(${name} PRIVATE -fno-strict-aliasing)
	target_link_libraries(${name} PRIVATE ${PROVIDER_OBJECTS} Threads::Threads)
	target_link_options(${name} PRIVATE LINKER:-z,nodelete)
endfunction()

function(link_beside target)
	foreach(name IN LISTS ARGN)
		add_custom_command(TARGET ${target} POST_BUILD VERBATIM
			COMMAND ln -sf $<TARGET_FILE_NAME:${target}> $<TARGET_FILE_DIR:${target}>/${name})
	endforeach()
	set_target_properties(${target} PROPERTIES LINKS "${ARGN}")
endfunction()

# libibverbs looks for a plugin under its private ABI number, which is that of the release that last
# changed it. Links for earlier and later ones let us decline there, where it would warn of a missing file.
set(OTHER_PRIVATE_ABIS 25 33 57 59)
foreach(abi RANGE 64 80)
	list(APPEND OTHER_PRIVATE_ABIS ${abi})
endforeach()

function(name_as_plugin target name)
	set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}-rdmav34)
	list(TRANSFORM OTHER_PRIVATE_ABIS REPLACE ".+" "lib${name}-rdmav\\0.so" OUTPUT_VARIABLE links)
	link_beside(${target} ${links})
endfunction()

add_provider_library(mlxv-plugin PLUGIN)
name_as_plugin(mlxv-plugin mlxv)
add_provider_library(mlxv-standby STANDBY)
name_as_plugin(mlxv-standby mlxv-standby)

add_provider_library(mlxv-stand-in STAND_IN ${DIRECT_VERBS})
set(SYMBOL_VERSIONS ${CMAKE_CURRENT_SOURCE_DIR}/dv/libmlx5.map)
set_target_properties(mlxv-stand-in PROPERTIES
	NO_SONAME ON
	LINK_DEPENDS ${SYMBOL_VERSIONS}
	LIBRARY_OUTPUT_DIRECTORY ${BUILD_LIBDIR}/mlxv)
target_link_options(mlxv-stand-in PRIVATE
	LINKER:-soname,libmlx5.so.1 "LINKER:--version-script=${SYMBOL_VERSIONS}")
link_beside(mlxv-stand-in libmlx5.so.1 libmlx5.so)
