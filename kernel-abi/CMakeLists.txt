add_library(kernel-abi OBJECT helpers.c library.c method.c objection.c release.c)
target_include_directories(kernel-abi PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(kernel-abi PUBLIC PkgConfig::IBVERBS ${CMAKE_DL_LIBS})
set_target_properties(kernel-abi PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
