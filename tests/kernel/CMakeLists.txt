include(../support/pytest.cmake)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(ring-doorbells ring_doorbells.c)
target_link_libraries(ring-doorbells PRIVATE verbs-support mlx5)

add_executable(probe-kernel probe_kernel.c)
target_link_libraries(probe-kernel PRIVATE verbs-support)

add_executable(set-init-type set_init_type.c)
target_link_libraries(set-init-type PRIVATE verbs-support ibmad)

add_executable(port-info-test port_info_test.c)
target_link_libraries(port-info-test PRIVATE sim-firmware ibmad cmocka)

add_executable(firmware-test firmware_test.c)
target_link_libraries(firmware-test PRIVATE sim-firmware cmocka)

# These boot nothing.
add_test(NAME kernel.firmware COMMAND firmware-test)
add_test(NAME kernel.port-info COMMAND port-info-test)
add_pytest(kernel.layouts test_layouts.py)

function(add_guest_pytest series name)
	add_pytest(kernel.${series}.${name} ${ARGN})
	set_property(TEST kernel.${series}.${name} APPEND PROPERTY ENVIRONMENT MLXV_TEST_KERNEL=${series})
endfunction()

foreach(series 6.12 6.1)
	foreach(provider stock ours)
		add_guest_pytest(${series} verbs.${provider} test_verbs.py -s -k "quick-${provider}")
		add_guest_pytest(${series} every-variant.${provider} test_verbs.py -s
			-k "every_variant-${provider}")
		add_guest_pytest(${series} programs.${provider} test_programs.py -k ${provider})
		set_tests_properties(kernel.${series}.every-variant.${provider} PROPERTIES LABELS all)
	endforeach()
	add_guest_pytest(${series} subnet test_subnet.py)
	add_guest_pytest(${series} doorbells test_doorbells.py -k "not alone")
	add_guest_pytest(${series} command test_command.py)
endforeach()
add_guest_pytest(6.12 doorbells.each-alone test_doorbells.py -k alone)
add_guest_pytest(6.12 tiers test_tiers.py)
add_guest_pytest(6.12 devx test_devx.py)

set_tests_properties(kernel.6.12.programs.stock kernel.6.12.doorbells.each-alone kernel.6.12.devx
	kernel.6.1.programs.stock kernel.6.1.programs.ours kernel.6.1.doorbells kernel.6.1.command
	kernel.6.1.verbs.stock kernel.6.1.verbs.ours kernel.6.1.subnet PROPERTIES LABELS all)
