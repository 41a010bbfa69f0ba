include(../support/pytest.cmake)

add_pytest(layers.check test_check.py)
