include(../support/pytest.cmake)

add_pytest(packaging.install test_install.py)
add_pytest(packaging.debs test_packages.py -m "not long")
set_tests_properties(packaging.debs PROPERTIES COST 15)

add_pytest(packaging.rpms test_packages.py -m long)
set_tests_properties(packaging.rpms PROPERTIES LABELS all)

add_pytest(packaging.clean-roots test_clean_roots.py)
set_tests_properties(packaging.clean-roots PROPERTIES LABELS all TIMEOUT 7200)
