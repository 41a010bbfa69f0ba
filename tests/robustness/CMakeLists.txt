pkg_check_modules(ROBUSTNESS REQUIRED IMPORTED_TARGET cmocka glib-2.0)
find_package(Threads REQUIRED)

add_library(robustness-support STATIC footprint.c)
target_include_directories(robustness-support PUBLIC .)
target_link_libraries(robustness-support PUBLIC verbs-support PkgConfig::ROBUSTNESS Threads::Threads)

# In a user namespace, the tests may pin what they like and create raw packet QPs.
set(ON_THE_MODEL unshare --map-root-user $<TARGET_FILE:mlxsim> -- $<TARGET_FILE:mlxv> run --)

add_subdirectory(lock)
add_subdirectory(queues)
add_subdirectory(soak)
