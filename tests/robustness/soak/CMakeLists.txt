add_executable(soak lane.c link.c main.c)
target_link_libraries(soak PRIVATE robustness-support)

add_test(NAME robustness.soak.short COMMAND ${ON_THE_MODEL} $<TARGET_FILE:soak> 500000)
add_test(NAME robustness.soak COMMAND ${ON_THE_MODEL} $<TARGET_FILE:soak> 100000000)
set_tests_properties(robustness.soak PROPERTIES LABELS all TIMEOUT 7200)
