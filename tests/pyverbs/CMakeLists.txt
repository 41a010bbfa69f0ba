include(../support/pytest.cmake)

# -s shows the counts.
add_pytest(pyverbs.generic test_suite.py -s -k "not mlx5")
set(stock_in_guest "mlx5-kernel and stock")
add_pytest(pyverbs.mlx5 test_suite.py -s -k "mlx5 and not (${stock_in_guest})")
add_pytest(pyverbs.mlx5.all test_suite.py -s -k "${stock_in_guest}")
set_tests_properties(pyverbs.mlx5.all PROPERTIES LABELS all)
