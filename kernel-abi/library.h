/*
 * Which libibverbs is loaded, and the table of the releases that we know. This is for kernel-abi's
 * own files and for `mlxv doctor`; the provider uses release.h, and never asks.
 */
#pragma once

#include <stdbool.h>

/* A run of releases that look alike to a provider. */
struct release {
	unsigned int first, last;
	unsigned int public_abi;    /* the N of the newest IBVERBS_1.N */
	unsigned int private_abi;   /* the N of IBVERBS_PRIVATE_N */
	unsigned int context_slots; /* pointers added at the front of verbs_context since 39 */
	unsigned int qp_builders;   /* pointers added at the end of ibv_qp_ex since 39 */
};

struct library {
	char file_name[64];
	unsigned int number;	       /* of its release; 0 if the file's name does not tell */
	unsigned int private_abi;      /* 0 if it takes no providers that we could find */
	const struct release *release; /* null if we do not know it */
};

/* The first call looks, and must not race with another. */
const struct library *loaded_library(void);

/* Null if the library has no such symbol under its IBVERBS_PRIVATE version. */
void *library_private_symbol(const char *name);
/* The library's verbs_register_driver, or null. */
void *library_registrar(void);

unsigned int oldest_known_release(void);
unsigned int newest_known_release(void);
