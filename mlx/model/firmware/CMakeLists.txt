add_library(sim-firmware STATIC
	adapter_commands.c capability_commands.c commands.c counter_commands.c cq_commands.c
	dct_commands.c dependents.c eq.c field.c firmware.c mkey_commands.c number_commands.c
	port_commands.c port_info.c qp_commands.c qp_context.c sma.c sq_commands.c
	srq_commands.c umem.c)
target_link_libraries(sim-firmware PUBLIC sim-engine)
