/* Opens the two modelled adapters and gives each its memory. */
#include "host.h"

#include "random.h"
#include "support/connect.h"
#include "transcript.h"

#include <glib.h>
#include <sys/mman.h>

/* Clear of the heap, the libraries and the sanitizers' shadow; it needs more than 32 bits. */
#define MEMORY_BASE ((uintptr_t)0x200000000000)
#define MEMORY_STRIDE ((uintptr_t)0x100100000)

enum {
	MOST_GIDS = 16,
	IB_SERVICE_LEVELS = 16,
	ETHERNET_PRIORITIES = 8,
};

static void host_open(struct host *host, int number, enum provider provider)
{
	static const char *const devices[HOSTS] = { "mlx5_0", "mlx5_1" };
	void *address = (void *)(MEMORY_BASE + number * MEMORY_STRIDE);

	adapter_open(&host->adapter, &(struct adapter_choice){ devices[number], provider, 1, 0 });
	host->memory = mmap(address, sizeof(*host->memory), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	if (host->memory != address)
		err(EXIT_FAILURE, "cannot map memory at %p", address);
	random_fill(host->memory->source, AREA_SIZE);
	host->mr =
		MUST_GET(ibv_reg_mr(host->adapter.pd, address, sizeof(*host->memory),
				    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | REMOTE_ACCESS));
}

void hosts_open(struct host hosts[HOSTS], enum provider provider)
{
	for (int i = 0; i < HOSTS; i++)
		host_open(&hosts[i], i, provider);
}

void hosts_close(struct host hosts[HOSTS])
{
	for (int i = 0; i < HOSTS; i++) {
		MUST(ibv_dereg_mr(hosts[i].mr));
		MUST(munmap(hosts[i].memory, sizeof(*hosts[i].memory)));
		adapter_close(&hosts[i].adapter);
	}
}

void run_adapters(const struct host *host)
{
	struct ibv_gid_entry entry;

	/* No provider takes part in this verb, so none can answer it from a cache. */
	MUST(ibv_query_gid_ex(host->adapter.context, host->adapter.port, 0, &entry, 0));
}

void note_target(const struct host *host)
{
	char *digest = g_compute_checksum_for_data(G_CHECKSUM_MD5, host->memory->target, AREA_SIZE);

	note("memory %s", digest);
	g_free(digest);
}

uint64_t random_place(const uint8_t area[AREA_SIZE], uint32_t length)
{
	return (uintptr_t)area + random_between(0, AREA_SIZE - length);
}

/* Both adapters have the same kinds of GID in the same order. */
static void use_random_gid(struct host *from, struct host *to)
{
	struct ibv_gid_entry entries[MOST_GIDS];
	ssize_t count = ibv_query_gid_table(from->adapter.context, entries, MOST_GIDS, 0);
	int index;

	if (count < 1)
		errx(EXIT_FAILURE, "cannot read the GID table");
	index = entries[random_below(count)].gid_index;
	adapter_use_gid(&from->adapter, index);
	adapter_use_gid(&to->adapter, index);
}

struct ibv_ah_attr random_route(struct host *from, struct host *to)
{
	static const enum ibv_rate rates[] = { IBV_RATE_MAX, IBV_RATE_10_GBPS, IBV_RATE_40_GBPS };
	struct ibv_ah_attr route;

	use_random_gid(from, to);
	route = adapter_route(&from->adapter, &to->adapter);
	route.is_global |= one_in(2);
	route.sl = random_below(adapter_is_ethernet(&from->adapter) ? ETHERNET_PRIORITIES
								    : IB_SERVICE_LEVELS);
	route.static_rate = RANDOM_ELEMENT(rates);
	route.grh.traffic_class = random_u32();
	route.grh.hop_limit = random_between(2, UINT8_MAX);
	/* Without a flow label, a provider draws the UDP source port of RoCE v2 at random. */
	route.grh.flow_label = random_between(1, IB_GRH_FLOWLABEL_MASK);
	return route;
}
