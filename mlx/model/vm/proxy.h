/* The far end of QEMU's x-pci-proxy-dev, which sends each access to a function as a message. */
#ifndef SIM_VM_PROXY_H
#define SIM_VM_PROXY_H

#include "vm/function.h"

/* Serves one message. The guest's CPU waits for the answer. Does nothing if QEMU has gone. */
void proxy_serve(int socket, struct function *function);

#endif
