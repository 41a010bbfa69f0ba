include(../support/pytest.cmake)

# -s shows the counts.
add_pytest(pyverbs.generic test_suite.py -s -k "not mlx5")
add_pytest(pyverbs.mlx5 test_suite.py -s -k mlx5)
