add_library(sim-uverbs STATIC
	address.c call.c call_trace.c channel.c clock.c context.c counters.c flow.c inject.c
	 cq.c device_memory.c dispatch.c
	domain.c events.c file.c identity.c kernel.c layout.c loop.c mapping.c method.c object.c
	pin.c process.c qp.c qp_state.c query.c queue_pair.c region.c rss.c shared.c srq.c
	transition.c ../preload/protocol.c)
target_link_libraries(sim-uverbs PUBLIC sim-engine)
