include(../support/pytest.cmake)

add_pytest(packaging.install test_install.py)

add_pytest(packaging.clean-roots test_clean_roots.py)
set_tests_properties(packaging.clean-roots PROPERTIES LABELS all TIMEOUT 7200)
