/* The two threads that talk with the agent. */
#include "vm/session.h"

#include <argz.h>
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/exit_status.h"
#include "vm/guest/message.h"

static bool output_is_joined(void)
{
	struct stat output, errors;

	return !fstat(STDOUT_FILENO, &output) && !fstat(STDERR_FILENO, &errors) &&
	       output.st_dev == errors.st_dev && output.st_ino == errors.st_ino;
}

static void send_strings(int socket, enum message_type type, char **strings)
{
	size_t length;
	char *bytes;

	if (argz_create(strings, &bytes, &length))
		errx(EXIT_MODEL_FAILURE, "out of memory");
	message_send(socket, type, bytes, length);
	free(bytes);
}

/* This thread may still be waiting for input when mlxsim exits, so it owns all that it uses. */
struct sender {
	int socket;
	char **command;
};

static void *send_job(void *argument)
{
	g_autofree struct sender *sender = argument;
	g_autofree char *directory = g_get_current_dir();
	bool joined = output_is_joined();

	message_send(sender->socket, MESSAGE_DIRECTORY, directory, strlen(directory));
	send_strings(sender->socket, MESSAGE_ENVIRONMENT, environ);
	message_send(sender->socket, MESSAGE_JOIN_OUTPUT, &joined, sizeof(joined));
	send_strings(sender->socket, MESSAGE_COMMAND, sender->command);
	g_strfreev(sender->command);

	copy_stream(sender->socket, STDIN_FILENO);
	shutdown(sender->socket, SHUT_WR);
	close(sender->socket);
	return NULL;
}

static void pass_on(struct session *session, int fd, const struct message *message)
{
	session->writing = true;
	if (!write_all(fd, message->bytes, message->length)) {
		if (errno != EPIPE)
			err(EXIT_MODEL_FAILURE, "cannot write the command's output");
		/* The end that CMD itself would have met. */
		signal(SIGPIPE, SIG_DFL);
		raise(SIGPIPE);
	}
	session->heard = true;
	session->writing = false;
}

static void *receive_reports(void *argument)
{
	struct session *session = argument;
	struct message message;

	while (!session->has_status && message_receive(session->out_of_guest, &message)) {
		session->started = session->heard = true;
		if (message.type == MESSAGE_STDOUT) {
			pass_on(session, STDOUT_FILENO, &message);
		} else if (message.type == MESSAGE_STDERR) {
			pass_on(session, STDERR_FILENO, &message);
		} else if (message.type == MESSAGE_EXIT && message.length == sizeof(int)) {
			memcpy(&session->wait_status, message.bytes, sizeof(int));
			session->has_status = true;
		}
		free(message.bytes);
	}
	eventfd_write(session->ended, 1);
	return NULL;
}

void session_start(struct session *session, char **command, int into_guest, int out_of_guest)
{
	struct sender *sender = g_new(struct sender, 1);

	*session = (struct session){
		.out_of_guest = out_of_guest,
		.ended = eventfd(0, EFD_CLOEXEC),
	};
	*sender = (struct sender){ dup(into_guest), g_strdupv(command) };
	if (session->ended < 0 || sender->socket < 0)
		err(EXIT_MODEL_FAILURE, "cannot connect to the guest");

	g_thread_unref(g_thread_new("sender", send_job, sender));
	session->receiver = g_thread_new("receiver", receive_reports, session);
}

bool session_is_alive(struct session *session)
{
	return atomic_exchange(&session->heard, false) || session->writing;
}

void session_finish(struct session *session)
{
	g_thread_join(session->receiver);
	close(session->ended);
}
