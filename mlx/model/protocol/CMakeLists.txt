add_library(sim-protocol STATIC client.c protocol.c)
target_include_directories(sim-protocol PUBLIC ..)
