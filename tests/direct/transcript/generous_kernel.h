/*
 * Stands between the provider and the kernel, as an adapter that has every feature. It adds to the
 * capabilities that the kernel reports, prints each request of the direct verbs on stdout, and
 * makes up an answer. Nothing that it has answered exists, so no traffic can use it.
 */
#pragma once

/* Until this is called, requests go through to the kernel and only capabilities are changed. */
void start_answering(void);

enum {
	NO_LONE_BIT = -1
};

/* Until NO_LONE_BIT is given, queries of objects go unprinted and get only this bit set. */
void answer_queries_with_lone_bit(int position);
