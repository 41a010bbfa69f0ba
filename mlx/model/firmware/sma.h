/*
 * The subnet management agent: the port's side of the conversation with a subnet manager, as
 * chapter 14 of the InfiniBand specification has it. What affects traffic is kept in the engine's
 * port, and the rest here.
 */
#ifndef SIM_FIRMWARE_SMA_H
#define SIM_FIRMWARE_SMA_H

#include "engine/fabric.h"
#include "engine/identity.h"

#define MAD_BYTES 256
#define SMP_DATA_BYTES 64
#define SL_TO_VL_BYTES 8

/* The values are the subtypes of the adapter's port change event. */
enum port_change {
	CHANGE_DOWN = 1,
	CHANGE_ACTIVE = 4,
	CHANGE_INITIALIZED = 5,
	CHANGE_LID = 6,
	CHANGE_PKEY = 7,
	CHANGE_GID = 8,
	CHANGE_REREGISTER = 9,
};

enum mad_status {
	MAD_OK = 0,
	MAD_BAD_VERSION = 1 << 2,
	MAD_UNSUPPORTED = 3 << 2,
	MAD_BAD_VALUE = 7 << 2,
};

struct sma {
	struct adapter *adapter;
	uint8_t port_info[SMP_DATA_BYTES]; /* but for the fields that the engine's port holds */
	uint8_t node_description[SMP_DATA_BYTES];
	uint8_t sl_to_vl[SL_TO_VL_BYTES];
	uint32_t changes; /* a bit for each enum port_change that the driver has yet to hear of */
};

void sma_init(struct sma *sma, struct adapter *adapter);

/* Turns a request into its response. Returns false if the M_Key is wrong and none is due. */
bool sma_answer(struct sma *sma, uint8_t mad[MAD_BYTES], bool check_m_key);

#endif
