/* mmap() on a uverbs device. The offset holds a command and an index. */
#ifndef SIM_UVERBS_MAPPING_H
#define SIM_UVERBS_MAPPING_H

#include "protocol/protocol.h"
#include "uverbs/file.h"

/* Pages that one file may map. */
struct mapping {
	struct shared shared;
	struct file *file;
	uint32_t command, index;
};

/* mlx5_ib numbers the offsets that it hands out from this command on. */
#define MMAP_COMMAND_OBJECT 9

bool mapping_create(struct mapping *mapping, struct file *file, uint32_t command, size_t length);
void mapping_release(struct mapping *mapping);
uint64_t mapping_offset(const struct mapping *mapping);
/* Returns an errno value, or a descriptor of the pages through `fd`. */
int mapping_open(const struct file *file, const struct request *request, int *fd);

#endif
