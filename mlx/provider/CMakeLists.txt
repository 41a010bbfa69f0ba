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
	base/explain.c base/fence.c base/lock.c base/mark.c base/settings.c base/stderr.c
	hw/clock.c hw/dma_buffer.c hw/dma_pages.c hw/dma_pool.c hw/doorbell.c hw/uar.c
	queue/batch.c queue/completion.c queue/compression.c queue/cq.c queue/cq_fields.c
	queue/directory.c queue/failure.c queue/key_change.c queue/payload.c queue/request.c
	queue/rq.c queue/sq.c queue/srq.c queue/tag_list.c
	path/choose.c
	verbs/address.c verbs/context.c verbs/counters.c verbs/cq.c verbs/device_memory.c
	verbs/devx.c verbs/domain.c verbs/firmware.c verbs/flow.c verbs/memory.c verbs/newer.c
	verbs/qp.c verbs/qp_state.c verbs/query.c verbs/ringless_qp.c verbs/shape.c verbs/srq.c
	verbs/refusal.c verbs/wq.c)

# Sending, once for each layout of WQE that path/path.h knows.
macro(add_sender isa name transport frame_header)
	add_provider_objects(mlxv-${isa}-${name}
		path/builders.c path/post_chain.c path/post_send.c path/setters.c)
	target_compile_options(mlxv-${isa}-${name} PRIVATE ${options}
		-DSENDER=${name} -DTRANSPORT=${transport} -DFRAME_HEADER=${frame_header})
endmacro()

# The data path, once for each instruction set that path/choose.c knows.
macro(add_data_path isa)
	set(options -DISA=${isa} ${ARGN})
	add_provider_objects(mlxv-${isa}
		path/poll_cq.c path/poll_extended.c path/post_recv.c path/table.c)
	target_compile_options(mlxv-${isa} PRIVATE ${options})
	add_sender(${isa} connected CONNECTED 0)
	add_sender(${isa} xrc XRC 0)
	add_sender(${isa} datagram DATAGRAM 0)
	add_sender(${isa} dynamic DYNAMIC 0)
	add_sender(${isa} ethernet ETHERNET 0)
	add_sender(${isa} ethernet_l2 ETHERNET L2_HEADER_SIZE)
endmacro()

add_data_path(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
	add_data_path(avx2 -mavx2 -mbmi -mbmi2 -mmovbe)
endif()

set(DIRECT_VERBS
	dv/allocator.c dv/builders.c dv/capabilities.c dv/commands.c dv/device.c dv/doorbells.c
	dv/events.c dv/expose.c dv/flow_actions.c dv/flow_rules.c dv/indirect_key.c
	dv/key_builders.c dv/memory.c dv/pacing.c dv/qp.c dv/receive_queues.c
	dv/reserved_numbers.c dv/routing.c dv/sharing.c dv/unimplemented.c)

include(../packaging/libraries.cmake)

# For the command's libraries, and for tests that link the provider's objects.
foreach(name PROVIDER_OBJECTS USHER_SONAME OTHER_PRIVATE_ABIS SYMBOL_VERSIONS)
	set(${name} ${${name}} PARENT_SCOPE)
endforeach()
