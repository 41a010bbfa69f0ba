/*
 * One opened port of a device, with proof of which provider drives it. Like every helper in this
 * folder, these end the process with a message when they fail.
 */
#pragma once

#include <infiniband/verbs.h>
#include <stdbool.h>

enum provider {
	PROVIDER_STOCK,
	PROVIDER_OURS,
};

struct adapter_choice {
	const char *device;
	enum provider provider;
	uint8_t port;
	int gid_index;
};

struct adapter {
	struct ibv_context *context;
	struct ibv_pd *pd;
	uint8_t port;
	int gid_index;
	union ibv_gid gid;
	struct ibv_port_attr port_attr;
	struct ibv_device_attr_ex device_attr;
};

/* Parses "stock" or "ours". */
enum provider provider_named(const char *name);
const char *provider_name(enum provider provider);
/* Tells by the library that holds the context's post_send. */
enum provider provider_of(struct ibv_context *context);

/* Fails unless the chosen provider took the device. */
void adapter_open(struct adapter *adapter, const struct adapter_choice *choice);
void adapter_close(struct adapter *adapter);
void adapter_use_gid(struct adapter *adapter, int gid_index);
bool adapter_is_ethernet(const struct adapter *adapter);

/* The path between two ports. It has a GRH only where the link needs one, on RoCE. */
struct ibv_ah_attr adapter_route(const struct adapter *from, const struct adapter *to);
