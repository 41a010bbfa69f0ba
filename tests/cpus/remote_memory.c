/*
 * Preloaded into mlxsim under qemu-user, which lacks the two system calls by which the model
 * reaches its clients. A 64-bit guest's addresses are the emulator's own, so /proc/PID/mem serves
 * as well.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

typedef ssize_t transfer_function(int fd, const struct iovec *pieces, int count, off_t offset);

/* The model always has one piece on its own side. */
static ssize_t transfer(transfer_function *move, pid_t pid, const struct iovec *local,
			unsigned long local_count, const struct iovec *remote,
			unsigned long remote_count)
{
	char path[32];
	size_t done = 0;
	int fd;

	if (local_count != 1) {
		errno = EINVAL;
		return -1;
	}
	snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return -1;
	for (const struct iovec *far = remote; far < remote + remote_count; far++) {
		struct iovec near = { (uint8_t *)local->iov_base + done, far->iov_len };

		if (move(fd, &near, 1, (off_t)(uintptr_t)far->iov_base) != (ssize_t)near.iov_len)
			break;
		done += near.iov_len;
	}
	close(fd);
	return (ssize_t)done;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
			 const struct iovec *remote, unsigned long remote_count,
			 unsigned long flags)
{
	(void)flags;
	return transfer(preadv, pid, local, local_count, remote, remote_count);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
ssize_t process_vm_writev(pid_t pid, const struct iovec *local, unsigned long local_count,
			  const struct iovec *remote, unsigned long remote_count,
			  unsigned long flags)
{
	(void)flags;
	return transfer(pwritev, pid, local, local_count, remote, remote_count);
}
