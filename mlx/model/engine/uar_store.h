/*
 * A doorbell page as the bus shows it, one store at a time. This is for a front end that sees
 * every store, and so can check the rules that are about their size, order and place.
 */
#ifndef SIM_ENGINE_UAR_STORE_H
#define SIM_ENGINE_UAR_STORE_H

#include "engine/uar.h"

void uar_store(struct uar *uar, unsigned int offset, const uint8_t *bytes, unsigned int size);

#endif
