pkg_check_modules(VERBS_TESTS REQUIRED IMPORTED_TARGET cmocka glib-2.0)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c harness/*.c)
add_executable(verbs-tests ${sources})
target_include_directories(verbs-tests PRIVATE .)
target_link_libraries(verbs-tests PRIVATE verbs-support PkgConfig::VERBS_TESTS Threads::Threads)
