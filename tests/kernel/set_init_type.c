/*
 * set-init-type LID M_KEY VALUE: sets a port's InitTypeReply, as a subnet manager may. OpenSM
 * always leaves it 0, and no packaged tool changes it.
 */
#include <infiniband/mad.h>

#include "support/must.h"

int main(int argc, char **argv)
{
	int classes[] = { IB_SMI_CLASS };
	uint8_t info[IB_SMP_DATA_SIZE];
	struct ibmad_port *port;
	ib_portid_t target = { 0 };

	if (argc != 4)
		errx(EXIT_FAILURE, "usage: set-init-type LID M_KEY VALUE");
	port = MUST_GET(mad_rpc_open_port(NULL, 0, classes, ARRAY_LENGTH(classes)));
	target.lid = (int)strtol(argv[1], NULL, 0);
	smp_mkey_set(port, strtoull(argv[2], NULL, 0));

	MUST_GET(smp_query_via(info, &target, IB_ATTR_PORT_INFO, 0, 0, port));
	mad_set_field(info, 0, IB_PORT_STATE_F, 0);
	mad_set_field(info, 0, IB_PORT_PHYS_STATE_F, 0);
	mad_set_field(info, 0, IB_PORT_INIT_TYPE_REPLY_F, strtoul(argv[3], NULL, 0));
	MUST_GET(smp_set_via(info, &target, IB_ATTR_PORT_INFO, 0, 0, port));
	mad_rpc_close_port(port);
	return EXIT_SUCCESS;
}
