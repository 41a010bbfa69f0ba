#include "mlx/base/stderr.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* O_NONBLOCK on the program's own descriptor would reach all who share it, so we open another. */
static ssize_t write_to_pipe_or_terminal(int fd, const char *text, size_t length)
{
	struct pollfd room = { .fd = fd, .events = POLLOUT };
	char path[sizeof("/proc/thread-self/fd/2147483647")];
	ssize_t written;
	int own;

	if (poll(&room, 1, 0) != 1 || room.revents != POLLOUT)
		return 0;
	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", fd);
	own = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	/* Another user's pipe cannot be opened again. There, the room that poll saw must do. */
	if (own < 0)
		return write(fd, text, length);
	written = write(own, text, length);
	close(own);
	return written;
}

static ssize_t write_at_once(int fd, const char *text, size_t length)
{
	struct stat file;

	if (fstat(fd, &file) || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return 0;
	if (S_ISSOCK(file.st_mode))
		return send(fd, text, length, MSG_DONTWAIT | MSG_NOSIGNAL);
	if (S_ISFIFO(file.st_mode) || isatty(fd))
		return write_to_pipe_or_terminal(fd, text, length);
	return write(fd, text, length);
}

/* Takes back the signal that a failed write has raised, unless the program had its own pending. */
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
	if (write_at_once(fileno(stderr), text, length) < 0 && (errno == EPIPE || errno == EFBIG))
		take_back(errno == EPIPE ? SIGPIPE : SIGXFSZ, &pending);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}
