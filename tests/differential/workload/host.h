/*
 * An adapter and its memory. The memory is at a fixed address, so that the addresses in WQEs and
 * commands are the same in every run.
 */
#pragma once

#include "support/adapter.h"

enum {
	HOSTS = 2,
	AREA_SIZE = 8192,
	LONGEST_MESSAGE = 1024,
	FRAME_SLOTS = 256, /* more than a send queue holds */
};

struct host_memory {
	uint8_t source[AREA_SIZE];
	uint8_t target[AREA_SIZE];
	uint8_t frames[FRAME_SLOTS][LONGEST_MESSAGE];
};

struct host {
	struct adapter adapter;
	struct host_memory *memory;
	struct ibv_mr *mr;
};

void hosts_open(struct host hosts[HOSTS], enum provider provider);
void hosts_close(struct host hosts[HOSTS]);

/* A held model works only inside a kernel command. This one lets it finish all that was rung. */
void run_adapters(const struct host *host);

void note_target(const struct host *host);

/* Where `length` bytes fit in the source or the target area. */
uint64_t random_place(const uint8_t area[AREA_SIZE], uint32_t length);

struct ibv_ah_attr random_route(struct host *from, struct host *to);
