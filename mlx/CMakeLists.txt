add_compile_definitions(MLXV_VERSION="${PROJECT_VERSION}")
set(CMAKE_C_VISIBILITY_PRESET hidden)

# Rings are bytes that the adapter gives meaning to, and we view them through several types.
function(add_provider_objects name)
	add_library(${name} OBJECT ${ARGN})
	target_link_libraries(${name} PRIVATE kernel-abi)
	target_compile_options(${name} PRIVATE -fno-strict-aliasing)
	set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
	set(PROVIDER_OBJECTS ${PROVIDER_OBJECTS} ${name} PARENT_SCOPE)
endfunction()

set(PROVIDER_OBJECTS kernel-abi)
add_provider_objects(mlxv-core
	base/explain.c base/lock.c base/settings.c
	hw/clock.c hw/dma_buffer.c hw/dma_pool.c hw/uar.c
	queue/batch.c queue/completion.c queue/cq.c queue/cq_fields.c queue/directory.c queue/failure.c
	queue/key_change.c queue/payload.c queue/request.c queue/rq.c queue/sq.c queue/srq.c
	queue/tag_list.c
	path/choose.c
	verbs/address.c verbs/context.c verbs/counters.c verbs/cq.c verbs/device_memory.c verbs/domain.c
	verbs/driver.c verbs/firmware.c verbs/flow.c verbs/memory.c verbs/qp.c verbs/qp_state.c
	verbs/query.c verbs/shape.c verbs/srq.c verbs/wq.c)

# The data path, once for each instruction set that path/choose.c knows.
macro(add_data_path isa)
	add_provider_objects(mlxv-${isa} path/builders.c path/poll_cq.c path/poll_extended.c
		path/post_recv.c path/post_send.c path/table.c)
	target_compile_definitions(mlxv-${isa} PRIVATE ISA=${isa} ISA_NAME="${isa}")
	target_compile_options(mlxv-${isa} PRIVATE ${ARGN})
endmacro()

add_data_path(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
	set(AVX2_OPTIONS -mavx2 -mbmi -mbmi2 -mmovbe)
	add_data_path(avx2 ${AVX2_OPTIONS})
	add_data_path(avx512 ${AVX2_OPTIONS} -mavx512bw -mavx512vl -mavx512vbmi)
endif()

# Neither library may be unloaded: libibverbs keeps our driver, and threads our exit handler.
function(add_provider_library name)
	add_library(${name} SHARED ${ARGN})
	target_link_libraries(${name} PRIVATE ${PROVIDER_OBJECTS} Threads::Threads)
	target_link_options(${name} PRIVATE LINKER:-z,nodelete)
endfunction()
find_package(Threads REQUIRED)

add_provider_library(mlxv-plugin)
set_target_properties(mlxv-plugin PROPERTIES OUTPUT_NAME mlxv-rdmav34)

add_provider_library(mlxv-stand-in dv/unimplemented.c)
set(SYMBOL_VERSIONS ${CMAKE_CURRENT_SOURCE_DIR}/dv/libmlx5.map)
set_target_properties(mlxv-stand-in PROPERTIES
	NO_SONAME ON
	LINK_DEPENDS ${SYMBOL_VERSIONS}
	LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/mlxv)
target_link_options(mlxv-stand-in PRIVATE
	LINKER:-soname,libmlx5.so.1 "LINKER:--version-script=${SYMBOL_VERSIONS}")
foreach(name libmlx5.so.1 libmlx5.so)
	add_custom_command(TARGET mlxv-stand-in POST_BUILD VERBATIM
		COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE_NAME:mlxv-stand-in>
			$<TARGET_FILE_DIR:mlxv-stand-in>/${name})
endforeach()

add_executable(mlxv mlxv/main.c mlxv/run.c)
target_include_directories(mlxv PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(mlxv PRIVATE
	STAND_IN_FROM_BINDIR="../lib/mlxv/$<TARGET_FILE_NAME:mlxv-stand-in>")
add_dependencies(mlxv mlxv-stand-in)
