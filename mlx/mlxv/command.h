/* mlxv's subcommands. Each takes the arguments from its own name on, and returns the exit status.
 */
#pragma once

#define EXIT_USAGE 2

int command_run(int argc, char **argv);
