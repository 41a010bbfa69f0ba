/* The statuses with which mlxsim exits when CMD's own is not the answer. They are env(1)'s. */
#ifndef SIM_ENGINE_EXIT_STATUS_H
#define SIM_ENGINE_EXIT_STATUS_H

/* mlxsim itself failed, or software broke a hardware rule. */
#define EXIT_MODEL_FAILURE 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

#endif
