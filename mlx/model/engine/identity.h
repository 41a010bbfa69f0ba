/* What the adapters claim to be, on both tiers. */
#ifndef SIM_ENGINE_IDENTITY_H
#define SIM_ENGINE_IDENTITY_H

#define PCI_VENDOR 0x15b3
#define PCI_DEVICE 0x1017 /* ConnectX-5 */
#define VENDOR_OUI 0x02c9
#define BOARD_ID "MLXSIM"
#define FIRMWARE_MAJOR 16
#define FIRMWARE_MINOR 35
#define FIRMWARE_PATCH 1000
#define ONLY_PORT 1

#endif
