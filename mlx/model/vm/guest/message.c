/* Frames messages on a byte stream. The agent links this too, so it needs only the C library. */
#include "vm/guest/message.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct header {
	uint32_t type, length;
};

bool write_all(int fd, const void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t count =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, length - done));

		if (count < 0)
			return false;
		done += count;
	}
	return true;
}

bool read_all(int fd, void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t count = TEMP_FAILURE_RETRY(read(fd, (char *)bytes + done, length - done));

		if (count <= 0)
			return false;
		done += count;
	}
	return true;
}

bool message_send(int fd, enum message_type type, const void *bytes, size_t length)
{
	const struct header header = { type, length };

	return write_all(fd, &header, sizeof(header)) && write_all(fd, bytes, length);
}

bool message_receive(int fd, struct message *message)
{
	struct header header;
	char *bytes;

	if (!read_all(fd, &header, sizeof(header)))
		return false;
	bytes = calloc((size_t)header.length + 1, 1);
	if (!bytes || !read_all(fd, bytes, header.length)) {
		free(bytes);
		return false;
	}
	*message = (struct message){ header.type, header.length, bytes };
	return true;
}

void copy_stream(int to, int from)
{
	char chunk[BUFSIZ];
	ssize_t count;

	do
		count = TEMP_FAILURE_RETRY(read(from, chunk, sizeof(chunk)));
	while (count > 0 && write_all(to, chunk, count));
}
