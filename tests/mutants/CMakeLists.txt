include(../support/pytest.cmake)

add_pytest(mutants test_mutants.py)
set_tests_properties(mutants PROPERTIES LABELS all PROCESSORS 2) # it compiles
