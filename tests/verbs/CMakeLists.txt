pkg_check_modules(VERBS_TESTS REQUIRED IMPORTED_TARGET GLOBAL cmocka glib-2.0)
find_package(Threads REQUIRED)

# Everything but the topics, main() included. A program is this and a set of topics.
file(GLOB harness CONFIGURE_DEPENDS harness/*.c)
add_library(verbs-harness OBJECT ${harness})
target_include_directories(verbs-harness PUBLIC .)
target_link_libraries(verbs-harness PUBLIC verbs-support PkgConfig::VERBS_TESTS Threads::Threads)

file(GLOB topics CONFIGURE_DEPENDS *.c)
add_executable(verbs-tests ${topics})
target_link_libraries(verbs-tests PRIVATE verbs-harness)
