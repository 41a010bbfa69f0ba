include(../support/pytest.cmake)

add_executable(late-libmlx5 late_libmlx5.c)
target_link_libraries(late-libmlx5 PRIVATE verbs-support)

foreach(topic editing choice doctor)
	add_pytest(mlxv.${topic} test_${topic}.py)
endforeach()
