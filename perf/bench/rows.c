/* Turns the table of shapes into rows: fills in defaults, adds the extended twins, names each. */
#include "rows.h"
#include "table.h"

enum {
	DEFAULT_BYTES = 64
};

/* The first word of a name, in the classic interface and, where there is one, the extended. */
static const char *const workload_names[][2] = {
	[POST_SENDS] = { "post_send", "wr" },
	[POST_TO_FULL] = { "post_send/full" },
	[POST_RECEIVES] = { "post_recv" },
	[ARM_CQ] = { "req_notify_cq" },
	[POLL_EMPTY] = { "poll/empty", "poll_ex/empty" },
	[POLL_SENDS] = { "poll/sent", "poll_ex/sent" },
	[POLL_RECEIVES] = { "poll/received", "poll_ex/received" },
	[POLL_FLUSHED] = { "poll/flushed", "poll_ex/flushed" },
	[POLL_MIXED] = { "poll/mixed", "poll_ex/mixed" },
	[SERVE_RPCS] = { "rpc", "rpc_ex" },
	[POST_BESIDE_POLL] = { "post+poll", "wr+poll_ex" },
	[HAND_OVER_SENDS] = { "hand_over/post_send" },
	[HAND_OVER_RECEIVES] = { "hand_over/post_recv" },
	[POST_BESIDE_BUSY] = { "p99/post_send", "p99/wr" },
	[OPEN_DEVICES] = { "open_device" },
	[CREATE_CQS] = { "create_cq" },
	[CREATE_QPS] = { "create_qp" },
	[DESTROY_QPS] = { "destroy_qp" },
};

static const char *const transport_names[] = {
	[IBV_QPT_RC] = "",	     [IBV_QPT_UC] = "/uc",	    [IBV_QPT_UD] = "/ud",
	[IBV_QPT_XRC_SEND] = "/xrc", [IBV_QPT_RAW_PACKET] = "/raw",
};

static const char *const opcode_names[] = {
	[IBV_WR_RDMA_WRITE] = "/write",
	[IBV_WR_RDMA_WRITE_WITH_IMM] = "/write-imm",
	[IBV_WR_SEND] = "/send",
	[IBV_WR_SEND_WITH_IMM] = "/send-imm",
	[IBV_WR_RDMA_READ] = "/read",
	[IBV_WR_ATOMIC_CMP_AND_SWP] = "/cmp-swap",
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = "/fetch-add",
	[IBV_WR_TSO] = "/tso",
};

static const char *const mix_names[] = {
	[SHUFFLED] = "/shuffled",
	[BIND_AND_INVALIDATE] = "/bind+invalidate",
	[BIND_AND_SEND] = "/bind+send-inv",
};

static const char *const locking_names[] = {
	[THREAD_SAFE] = "",
	[PLAIN_LOCKS] = "/plain-locks",
	[SINGLE_THREADED] = "/single-threaded",
	[THREAD_DOMAIN] = "/thread-domain",
};

static void append_if(GString *name, bool condition, const char *word)
{
	if (condition)
		g_string_append(name, word);
}

static void append_count(GString *name, const char *word, int count, int usual)
{
	if (count != usual)
		g_string_append_printf(name, "/%s-%d", word, count);
}

static void append_request(GString *name, const struct row *row)
{
	g_string_append(name, transport_names[row->qp_type]);
	if (row->mix != ONE_OPCODE)
		g_string_append(name, mix_names[row->mix]);
	else if (row->workload == POST_SENDS || row->workload == POLL_SENDS)
		g_string_append(name, opcode_names[row->opcode]);
	append_if(name, row->srq && row->qp_type != IBV_QPT_XRC_SEND, "/srq");
	append_count(name, "sges", row->sges, 1);
	if (row->inline_data)
		append_count(name, "inline", row->bytes * row->sges, 0);
	else
		append_count(name, "bytes", row->bytes, DEFAULT_BYTES);
}

static char *name_of(const struct row *row)
{
	GString *name = g_string_new(workload_names[row->workload][row->extended]);
	bool posts = row->workload == POST_SENDS || row->workload == POST_RECEIVES;

	append_request(name, row);
	append_count(name, posts ? "chain" : "batch", row->batch, 1);
	append_count(name, "signal", row->signal_every, 1);
	append_if(name, row->signal_all, "/signal-all");
	append_count(name, "uses", row->uses, 0);
	append_count(name, row_group(row) == CONTROL_PATH ? "count" : "qps", row->queues, 1);
	append_if(name, row->out_of_order, "/out-of-order");
	append_if(name, row->fresh, "/fresh");
	append_if(name, row->used, "/used");
	append_if(name, row->cold, "/cold");
	append_if(name, row->new_queues, "/new");
	append_if(name, row->busy, "/busy");
	g_string_append(name, locking_names[row->locking]);
	append_count(name, "threads", row->threads, row_group(row) == HAND_OVER ? 2 : 1);
	append_if(name, row->shared, "/shared");
	return g_string_free(name, false);
}

static void add_row(GArray *rows, struct row row, bool extended)
{
	row.extended = extended;
	row.qp_type = row.qp_type ? row.qp_type : IBV_QPT_RC;
	row.bytes = row.bytes ? row.bytes : DEFAULT_BYTES;
	row.sges = row.no_data ? 0 : MAX(row.sges, 1);
	row.batch = MAX(row.batch, 1);
	row.signal_every = MAX(row.signal_every, 1);
	row.queues = MAX(row.queues, 1);
	row.threads = MAX(row.threads, 1);
	row.name = name_of(&row);
	g_array_append_val(rows, row);
}

static void clear_row(void *row)
{
	g_free(((struct row *)row)->name);
}

GArray *rows_list(void)
{
	GArray *rows = g_array_new(false, false, sizeof(struct row));

	g_array_set_clear_func(rows, clear_row);
	for (size_t i = 0; i < row_table_length; i++) {
		add_row(rows, row_table[i], false);
		if (workload_names[row_table[i].workload][true] && !row_table[i].fresh)
			add_row(rows, row_table[i], true);
	}
	return rows;
}

enum group row_group(const struct row *row)
{
	if (row->workload >= OPEN_DEVICES)
		return CONTROL_PATH;
	if (row->workload >= HAND_OVER_SENDS)
		return HAND_OVER;
	if (row->threads > 1)
		return THREADED;
	if (row->new_queues || row->locking == PLAIN_LOCKS)
		return UNBIASED;
	return row->locking == THREAD_SAFE ? DATA_PATH : UNLOCKED;
}

int row_send_chain(const struct row *row)
{
	return row->workload == POST_SENDS ? row->batch : 1;
}

int row_receive_chain(const struct row *row)
{
	return row->workload == POST_RECEIVES ? row->batch : 1;
}

static bool times_receives(const struct row *row)
{
	return row->workload == POST_RECEIVES || row->workload == POLL_RECEIVES;
}

int row_send_sges(const struct row *row)
{
	if (row->mix == SHUFFLED)
		return SHUFFLED_MAX_SGES;
	return times_receives(row) ? 1 : row->sges;
}

int row_receive_sges(const struct row *row)
{
	return times_receives(row) ? row->sges : 1;
}

int row_inline_bytes(const struct row *row)
{
	if (row->mix == SHUFFLED)
		return SHUFFLED_MAX_INLINE;
	return row->inline_data ? row->bytes * row->sges : 0;
}
