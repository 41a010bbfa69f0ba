include(../support/pytest.cmake)

add_pytest(programs.mlxv-run test_mlxv_run.py)
foreach(provider stock ours)
	add_pytest(programs.${provider} test_programs.py -k ${provider})
	add_pytest(programs.${provider}.device test_programs.py -k ${provider} -m "not needs_model")
	set_tests_properties(programs.${provider}.device PROPERTIES LABELS device)
endforeach()
