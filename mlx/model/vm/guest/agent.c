/*
 * Process 1 of a guest that is ready. It runs CMD as mlxsim describes it, and reports its output
 * and its exit status. If the agent fails, the kernel panics, and mlxsim shows the guest's log.
 */
#include <argz.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/exit_status.h"
#include "vm/guest/message.h"

struct job {
	char *directory;
	char **environment, **command;
	bool join_output;
};

struct pipe {
	int reader, writer;
};

static int open_port(enum guest_port port, int mode)
{
	char path[sizeof("/dev/vport0p1")];
	int fd;

	snprintf(path, sizeof(path), "/dev/vport0p%d", port);
	fd = open(path, mode | O_CLOEXEC);
	if (fd < 0)
		err(EXIT_FAILURE, "%s", path);
	return fd;
}

static struct pipe open_pipe(void)
{
	int fds[2];

	if (pipe2(fds, O_CLOEXEC))
		err(EXIT_FAILURE, "pipe");
	return (struct pipe){ fds[0], fds[1] };
}

static pid_t fork_or_fail(void)
{
	pid_t pid = fork();

	if (pid < 0)
		err(EXIT_FAILURE, "fork");
	return pid;
}

static struct message receive(int port, enum message_type type)
{
	struct message message;

	if (!message_receive(port, &message) || message.type != type)
		errx(EXIT_FAILURE, "mlxsim did not send message %d", type);
	return message;
}

static char **receive_strings(int port, enum message_type type)
{
	const struct message message = receive(port, type);
	char **strings = calloc(argz_count(message.bytes, message.length) + 1, sizeof(char *));

	if (!strings)
		err(EXIT_FAILURE, "calloc");
	argz_extract(message.bytes, message.length, strings);
	return strings;
}

static void receive_job(int port, struct job *job)
{
	job->directory = receive(port, MESSAGE_DIRECTORY).bytes;
	job->environment = receive_strings(port, MESSAGE_ENVIRONMENT);
	job->join_output = receive(port, MESSAGE_JOIN_OUTPUT).bytes[0];
	job->command = receive_strings(port, MESSAGE_COMMAND);
}

/* A port can be opened only once, which would break /dev/stdin, so CMD reads from a pipe. */
static int start_input_relay(int port)
{
	struct pipe input = open_pipe();

	if (!fork_or_fail()) {
		close(input.reader);
		copy_stream(input.writer, port);
		_exit(EXIT_SUCCESS);
	}
	close(input.writer);
	return input.reader;
}

static _Noreturn void become_command(const struct job *job, int input, int output, int errors)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	dup2(input, STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(job->join_output ? output : errors, STDERR_FILENO);

	program_invocation_short_name = "mlxsim";
	if (chdir(job->directory))
		err(EXIT_MODEL_FAILURE, "the guest cannot enter %s", job->directory);
	environ = job->environment;
	execvp(job->command[0], job->command);
	err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s", job->command[0]);
}

static int watch_children(void)
{
	sigset_t child;
	int fd;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	fd = signalfd(-1, &child, SFD_CLOEXEC);
	if (fd < 0)
		err(EXIT_FAILURE, "signalfd");
	return fd;
}

static void report(int port, enum message_type type, const void *bytes, size_t length)
{
	if (!message_send(port, type, bytes, length))
		err(EXIT_FAILURE, "reporting to mlxsim");
}

static void relay(struct pollfd *stream, int port, enum message_type type)
{
	char chunk[BUFSIZ];
	ssize_t count;

	if (!stream->revents)
		return;
	count = read(stream->fd, chunk, sizeof(chunk));
	if (count > 0)
		report(port, type, chunk, count);
	else
		stream->fd = -1;
}

/*
 * CMD's end ends every other process. The run lasts until they are all gone, so that a warning
 * from the kernel as it frees their queues still counts.
 */
static void reap(struct pollfd *children, pid_t command, int *command_status)
{
	struct signalfd_siginfo signal;
	int status;
	pid_t pid;

	if (!children->revents || !read_all(children->fd, &signal, sizeof(signal)))
		return;
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid == command) {
			*command_status = status;
			kill(-1, SIGKILL);
		}
	}
	if (pid < 0)
		children->fd = -1;
}

static int supervise(int port, pid_t command, int children, int output, int errors)
{
	struct pollfd fds[] = {
		{ .fd = output, .events = POLLIN },
		{ .fd = errors, .events = POLLIN },
		{ .fd = children, .events = POLLIN },
	};
	int status = 0;

	while (fds[0].fd >= 0 || fds[1].fd >= 0 || fds[2].fd >= 0) {
		report(port, MESSAGE_HEARTBEAT, NULL, 0);
		if (poll(fds, sizeof(fds) / sizeof(*fds), HEARTBEAT_MS) <= 0)
			continue;
		relay(&fds[0], port, MESSAGE_STDOUT);
		relay(&fds[1], port, MESSAGE_STDERR);
		reap(&fds[2], command, &status);
	}
	return status;
}

int main(void)
{
	static struct job job;
	int from_host = open_port(PORT_INTO_GUEST, O_RDONLY);
	int to_host = open_port(PORT_OUT_OF_GUEST, O_WRONLY);
	int children = watch_children();
	struct pipe output, errors;
	int input, status;
	pid_t command;

	receive_job(from_host, &job);
	input = start_input_relay(from_host);
	output = open_pipe();
	errors = open_pipe();
	command = fork_or_fail();
	if (!command)
		become_command(&job, input, output.writer, errors.writer);
	close(input);
	close(output.writer);
	close(errors.writer);

	status = supervise(to_host, command, children, output.reader, errors.reader);
	report(to_host, MESSAGE_EXIT, &status, sizeof(status));
	for (;;)
		pause();
}
