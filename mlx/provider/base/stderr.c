#include "mlx/provider/base/stderr.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

/* O_NONBLOCK on the program's own descriptor would reach every process that shares it. */
static int open_again(int fd)
{
	const int flags = O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	char path[sizeof("/proc/thread-self/fd/2147483647")];
	int own;

	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", fd);
	own = open(path, flags);
	/* This name reaches the controlling terminal even if it is another user's. */
	return own < 0 && tcgetsid(fd) == getsid(0) ? open("/dev/tty", flags) : own;
}

/* For another user's pipe, as in a container. Each line takes up a whole page of its room. */
static ssize_t splice_into(int fd, const char *text, size_t length)
{
	ssize_t written;
	int own[2];

	if (pipe2(own, O_NONBLOCK | O_CLOEXEC))
		return 0;
	written = write(own[1], text, length);
	if (written > 0)
		written = splice(own[0], NULL, fd, NULL, length, SPLICE_F_NONBLOCK);
	close(own[0]);
	close(own[1]);
	return written;
}

static ssize_t write_to_pipe_or_terminal(int fd, const char *text, size_t length)
{
	struct pollfd hang_up = { .fd = fd };
	ssize_t written;
	int own;

	if (poll(&hang_up, 1, 0))
		return 0;
	own = open_again(fd);
	if (own < 0)
		return isatty(fd) ? 0 : splice_into(fd, text, length);
	written = write(own, text, length);
	close(own);
	return written;
}

static bool fits_size_limit(off_t position, size_t length)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) || position + length <= limit.rlim_cur;
}

/* Once stderr is closed, its number goes to the next file. No stderr has FD_CLOEXEC. */
static bool holds_programs_data(int fd, const struct stat *file)
{
	socklen_t size = sizeof(int);
	int family = AF_UNIX;

	if (S_ISSOCK(file->st_mode))
		getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &size);
	return fcntl(fd, F_GETFD) || family != AF_UNIX;
}

static ssize_t write_at_once(int fd, const char *text, size_t length)
{
	int flags = fcntl(fd, F_GETFL);
	struct stat file;

	if (fstat(fd, &file) || (flags & O_ACCMODE) == O_RDONLY || holds_programs_data(fd, &file))
		return 0;
	if (S_ISSOCK(file.st_mode))
		return send(fd, text, length, MSG_DONTWAIT | MSG_NOSIGNAL);
	if (S_ISFIFO(file.st_mode) || isatty(fd))
		return write_to_pipe_or_terminal(fd, text, length);
	if (S_ISREG(file.st_mode) &&
	    !fits_size_limit(flags & O_APPEND ? file.st_size : lseek(fd, 0, SEEK_CUR), length))
		return 0;
	return write(fd, text, length);
}

/*
 * The reader may go, or the file grow, after we have looked. This takes back the signal that the
 * write has then raised, unless the program had its own pending.
 */
static void take_back(int signal, const sigset_t *pending_before)
{
	sigset_t raised;

	sigemptyset(&raised);
	sigaddset(&raised, signal);
	if (!sigismember(pending_before, signal))
		sigtimedwait(&raised, NULL, &(struct timespec){ 0 });
}

void stderr_write(const char *text, size_t length)
{
	sigset_t raisable, mask, pending;
	int saved_errno = errno;
	int cancel_state;

	/* With SIGTTOU blocked, a terminal takes text from a background job without stopping it. */
	sigemptyset(&raisable);
	sigaddset(&raisable, SIGPIPE);
	sigaddset(&raisable, SIGXFSZ);
	sigaddset(&raisable, SIGTTOU);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_sigmask(SIG_BLOCK, &raisable, &mask);
	sigpending(&pending);
	if (stderr && write_at_once(fileno(stderr), text, length) < 0 &&
	    (errno == EPIPE || errno == EFBIG))
		take_back(errno == EPIPE ? SIGPIPE : SIGXFSZ, &pending);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}
