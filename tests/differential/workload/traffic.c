/*
 * Random traffic over a few links that share their CQs: posting, polling, waiting for events, and
 * breaking and renewing links with completions still unpolled.
 *
 * The adapters run before a second QP posts. So the order of the work never depends on which QPs
 * a provider lets share a doorbell register.
 */
#include "posting.h"
#include "random.h"
#include "requests.h"
#include "scenarios.h"
#include "support/completion.h"
#include "support/connect.h"
#include "transcript.h"

#include <fcntl.h>
#include <glib.h>

enum {
	MOST_LINKS = 4,
	CQS_PER_HOST = 2, /* one for each enum poll_api */
	/* Holds all the work of both queues at both ends, however the links share the depth. */
	CQ_ENTRIES = 2 * 2 * 2 * MOST_DEPTH + 2 * MOST_LINKS,
	LONGEST_POLL = 32,
	TRAFFIC_STEPS = 3000,
	PAST_THE_WRAP = (1 << 16) + 1000,
};

struct traffic {
	struct host *hosts;
	struct ibv_comp_channel *channels[HOSTS];
	struct ibv_cq *cqs[HOSTS][CQS_PER_HOST];
	char **transports;
	unsigned int links;
	struct endpoint ends[2 * MOST_LINKS]; /* a link is two neighbours */
};

/* A lone link gets the extended CQ, which both interfaces can poll. */
static struct ibv_cq *choose_cq(const struct traffic *traffic, unsigned int host)
{
	return traffic->cqs[host][traffic->links == 1 || one_in(2) ? POLL_EXTENDED : POLL_CQ];
}

static void create_end(struct traffic *traffic, unsigned int id, unsigned int host)
{
	struct endpoint *end = &traffic->ends[id];

	*end = (struct endpoint){
		.id = id,
		.transport = transport_named(traffic->transports[id / 2]),
		.host = &traffic->hosts[host],
		.peer = &traffic->ends[id ^ 1],
		.send_cq = choose_cq(traffic, host),
		.recv_cq = choose_cq(traffic, host),
		.most_depth = MOST_DEPTH / traffic->links,
	};
	endpoint_create(end);
}

static void create_link(struct traffic *traffic, unsigned int link)
{
	struct endpoint *end = &traffic->ends[2 * link];

	create_end(traffic, 2 * link, 0);
	/* Ethernet frames do not return to the port that sent them. */
	create_end(traffic, 2 * link + 1, end->transport->type == IBV_QPT_RAW_PACKET || !one_in(4));
	link_connect(end);
}

static void destroy_link(struct endpoint *end)
{
	link_disconnect(end);
	endpoint_destroy(end);
	endpoint_destroy(end->peer);
}

static void book_completion(struct traffic *traffic, const struct ibv_wc *wc)
{
	union request_id id = { .wr_id = wc->wr_id };
	struct progress *progress;

	if (id.endpoint >= 2 * traffic->links)
		errx(EXIT_FAILURE, "a completion has a wr_id that was never posted");
	progress = &traffic->ends[id.endpoint].progress;
	if (id.is_receive)
		progress->receives_reaped++;
	else
		progress->sends_reaped = id.sequence + 1;
}

/* Returns how many completions there were. Only a link that is being broken may have errors. */
static int poll_once(struct traffic *traffic, int host, enum poll_api kind, bool expects_errors)
{
	enum poll_api api = one_in(3) ? POLL_CQ : kind;
	struct ibv_wc wcs[LONGEST_POLL];
	int count = cq_poll(traffic->cqs[host][kind], api, 1 + random_size(LONGEST_POLL - 1), wcs);

	note("polled %d through %s", count, api == POLL_CQ ? "ibv_poll_cq" : "ibv_start_poll");
	for (int i = 0; i < count; i++) {
		note_completion(&wcs[i]);
		if (wcs[i].status != IBV_WC_SUCCESS && !expects_errors)
			errx(EXIT_FAILURE, "a valid request failed: %s",
			     ibv_wc_status_str(wcs[i].status));
		book_completion(traffic, &wcs[i]);
	}
	return count;
}

static int drain(struct traffic *traffic, bool expects_errors)
{
	int total = 0, count;

	for (int host = 0; host < HOSTS; host++)
		for (enum poll_api kind = 0; kind <= POLL_EXTENDED; kind++)
			while ((count = poll_once(traffic, host, kind, expects_errors)))
				total += count;
	for (int host = 0; host < HOSTS; host++)
		note_target(&traffic->hosts[host]);
	return total;
}

static void exchange(struct endpoint *end)
{
	do {
		post_random_receives(end->peer);
		if (one_in(4))
			withdraw_random_sends(end);
		post_random_sends(end);
	} while (one_in(2));
	run_adapters(end->host);
}

static void take_events_and_arm(struct traffic *traffic, int host)
{
	struct ibv_cq *cq;
	void *context;

	while (!ibv_get_cq_event(traffic->channels[host], &cq, &context)) {
		note("event on CQ %u", cq->handle);
		ibv_ack_cq_events(cq, 1);
	}
	MUST(ibv_req_notify_cq(RANDOM_ELEMENT(traffic->cqs[host]), one_in(2)));
	run_adapters(&traffic->hosts[host]);
}

static void flush_end(struct endpoint *end)
{
	qp_move(end->qp, IBV_QPS_ERR);
	post_random_receives(end);
	post_random_sends(end);
	run_adapters(end->host);
}

/* The link's completions that are still in a CQ must vanish with it, and the others' must stay. */
static void renew_link(struct traffic *traffic, struct endpoint *end)
{
	if (end->transport->type != IBV_QPT_RAW_PACKET && one_in(2)) {
		post_doomed_sends(end);
		run_adapters(end->host);
		flush_end(end);
		flush_end(end->peer);
		if (one_in(2))
			drain(traffic, true);
	}
	if (end->xrcd) /* stock leaves a destroyed XRC SRQ's completions behind */
		drain(traffic, true);

	/* Stock carries the fence that follows a bind over a reset, so windows get new QPs. */
	if (end->transport->receiver == RECEIVER_QP && !end->window && one_in(2)) {
		link_disconnect(end);
		qp_move(end->qp, IBV_QPS_RESET);
		qp_move(end->peer->qp, IBV_QPS_RESET);
		link_connect(end);
	} else {
		destroy_link(end);
		create_link(traffic, end->id / 2);
	}
}

static void take_step(struct traffic *traffic)
{
	struct endpoint *end = &traffic->ends[random_below(2 * traffic->links)];
	int host = random_below(HOSTS);

	if (one_in(2)) {
		exchange(end);
	} else if (one_in(30)) {
		renew_link(traffic, end);
	} else if (one_in(10)) {
		take_events_and_arm(traffic, host);
	} else if (one_in(40)) {
		MUST(ibv_resize_cq(RANDOM_ELEMENT(traffic->cqs[host]), CQ_ENTRIES << one_in(3)));
	} else {
		poll_once(traffic, host, random_below(CQS_PER_HOST), false);
		note_target(&traffic->hosts[host]);
	}
}

static void traffic_start(struct traffic *traffic, struct host hosts[HOSTS], char **transports)
{
	*traffic = (struct traffic){ hosts, .transports = transports,
				     .links = g_strv_length(transports) };
	if (traffic->links > MOST_LINKS)
		errx(EXIT_FAILURE, "name at most %d transports", MOST_LINKS);

	for (int host = 0; host < HOSTS; host++) {
		struct ibv_context *context = hosts[host].adapter.context;
		struct ibv_comp_channel *channel = MUST_GET(ibv_create_comp_channel(context));

		MUST(fcntl(channel->fd, F_SETFL, O_NONBLOCK));
		traffic->channels[host] = channel;
		for (enum poll_api api = 0; api <= POLL_EXTENDED; api++)
			traffic->cqs[host][api] = cq_create(context, api, CQ_ENTRIES, channel);
	}
	for (unsigned int link = 0; link < traffic->links; link++)
		create_link(traffic, link);
}

static void traffic_finish(struct traffic *traffic)
{
	drain(traffic, false);
	for (unsigned int link = 0; link < traffic->links; link++)
		destroy_link(&traffic->ends[2 * link]);
	for (int host = 0; host < HOSTS; host++) {
		for (enum poll_api api = 0; api <= POLL_EXTENDED; api++)
			MUST(ibv_destroy_cq(traffic->cqs[host][api]));
		MUST(ibv_destroy_comp_channel(traffic->channels[host]));
	}
}

void exercise_traffic(struct host hosts[HOSTS], char **transports)
{
	struct traffic traffic;

	traffic_start(&traffic, hosts, transports);
	for (int step = 0; step < TRAFFIC_STEPS; step++)
		take_step(&traffic);
	traffic_finish(&traffic);
}

void exercise_counter_wrap(struct host hosts[HOSTS], char **transports)
{
	struct traffic traffic;
	struct endpoint *sender = &traffic.ends[0];
	const struct progress *receiver = &traffic.ends[1].progress;

	traffic_start(&traffic, hosts, transports);
	while (receiver->receives_reaped < PAST_THE_WRAP) {
		while (send_room(sender) && receive_room(sender->peer)) {
			post_random_receives(sender->peer);
			post_random_sends(sender);
		}
		exchange(sender);
		if (!drain(&traffic, false) && !send_room(sender))
			errx(EXIT_FAILURE, "the send queue is full, and nothing completes");
		if (receiver->receives_reaped != receiver->receives_claimed)
			errx(EXIT_FAILURE, "a message did not arrive");
	}
	traffic_finish(&traffic);
}
