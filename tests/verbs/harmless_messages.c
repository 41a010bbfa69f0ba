/*
 * Whatever stderr is and whatever the thread's state, a message neither blocks, signals, cancels
 * nor leaves a trace. Stock prints nothing, so programs have never had to expect any of that of a
 * verb.
 */
#include "harness/actor.h"
#include "harness/log.h"
#include "harness/mishap.h"
#include "harness/system_calls.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum {
	CLOSED = -1
};

#define FOR_EACH_MISHAP(kind) for (enum mishap_kind kind = 0; (kind) < MISHAP_KINDS; (kind)++)

/* What a message must leave as it was. */
struct surroundings {
	sigset_t blocked, pending;
	sighandler_t on_broken_pipe;
	int file_flags, stream_error, lowest_free_descriptor;
};

static void observe(struct surroundings *now)
{
	struct sigaction action;

	memset(now, 0, sizeof(*now));
	MUST(pthread_sigmask(SIG_BLOCK, NULL, &now->blocked));
	MUST(sigpending(&now->pending));
	MUST(sigaction(SIGPIPE, NULL, &action));
	now->on_broken_pipe = action.sa_handler;
	now->file_flags = fcntl(STDERR_FILENO, F_GETFL);
	now->stream_error = ferror_unlocked(stderr);
	now->lowest_free_descriptor = dup(STDOUT_FILENO);
	MUST(close(now->lowest_free_descriptor));
}

/* The log is stderr again before anything is asserted. */
static void provoke_on(int descriptor, struct mishap *mishap)
{
	struct surroundings before, after;
	int log = dup(STDERR_FILENO);

	if (descriptor == CLOSED)
		close(STDERR_FILENO);
	else
		dup2(descriptor, STDERR_FILENO);
	observe(&before);
	mishap_provoke(mishap);
	observe(&after);
	dup2(log, STDERR_FILENO);
	MUST(close(log));
	assert_memory_equal(&before, &after, sizeof(before));
	mishap_check(mishap);
}

static void provoke_all_on(int descriptor)
{
	FOR_EACH_MISHAP(kind)
	provoke_on(descriptor, mishap_new(kind));
}

struct channel {
	int reader, writer;
};

static struct channel new_pipe(void)
{
	int ends[2];

	MUST(pipe(ends));
	return (struct channel){ ends[0], ends[1] };
}

/* As the pipe that a container's first process inherits: it cannot be opened again. */
static struct channel new_foreign_pipe(void)
{
	const uid_t nobody = 65534;
	struct channel channel = new_pipe();
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", channel.writer);

	MUST(fchmod(channel.writer, 0));
	setfsuid(nobody);
	require(open(path, O_WRONLY) < 0, "a way to give up the right to open any file");
	return channel;
}

static struct channel new_socket(void)
{
	int ends[2];

	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	return (struct channel){ ends[0], ends[1] };
}

static struct channel new_terminal(void)
{
	struct channel terminal;

	MUST(openpty(&terminal.reader, &terminal.writer, NULL, NULL, NULL));
	return terminal;
}

static int without_reader(struct channel channel)
{
	MUST(close(channel.reader));
	return channel.writer;
}

/* A terminal makes room as it passes bytes on to its reader's side, until that is full too. */
static int filled(struct channel channel)
{
	enum {
		SETTLING_MILLISECONDS = 10
	};
	struct pollfd room = { channel.writer, .events = POLLOUT };
	static const char filler[64];

	MUST(fcntl(channel.writer, F_SETFL, O_NONBLOCK));
	do {
		while (write(channel.writer, filler, sizeof(filler)) > 0)
			continue;
		assert_int_equal(errno, EAGAIN);
	} while (poll(&room, 1, SETTLING_MILLISECONDS));
	MUST(fcntl(channel.writer, F_SETFL, 0));
	return channel.writer;
}

static void a_closed_descriptor(void)
{
	provoke_all_on(CLOSED);
}

/* The program has closed stderr, and a file of its own has been given the number. */
static void a_file_that_took_the_number_is_left_alone(void)
{
	struct mishap *mishap = mishap_new(0);
	int log = dup(STDERR_FILENO);
	off_t size;

	MUST(close(STDERR_FILENO));
	size = memfd_create("data", MFD_CLOEXEC) == STDERR_FILENO ? 0 : -1;
	mishap_provoke(mishap);
	size += lseek(STDERR_FILENO, 0, SEEK_END);
	dup2(log, STDERR_FILENO);
	MUST(close(log));
	assert_int_equal(size, 0);
	mishap_check(mishap);
}

static void a_pipe_with_no_reader(void)
{
	provoke_all_on(without_reader(new_pipe()));
}

static void a_socket_with_no_reader(void)
{
	provoke_all_on(without_reader(new_socket()));
}

static void a_terminal_that_has_hung_up(void)
{
	provoke_all_on(without_reader(new_terminal()));
}

static void a_full_pipe(void)
{
	provoke_all_on(filled(new_pipe()));
}

static void a_full_foreign_pipe(void)
{
	provoke_all_on(filled(new_foreign_pipe()));
}

static void a_full_socket(void)
{
	provoke_all_on(filled(new_socket()));
}

static void a_full_terminal(void)
{
	provoke_all_on(filled(new_terminal()));
}

static void a_stopped_terminal(void)
{
	int terminal = new_terminal().writer;

	MUST(tcflow(terminal, TCOOFF));
	provoke_all_on(terminal);
}

static int controlling_terminal_with_tostop(void)
{
	int terminal = new_terminal().writer;
	struct termios modes;

	assert_return_code(setsid(), errno);
	MUST(ioctl(terminal, TIOCSCTTY, 0));
	MUST(tcgetattr(terminal, &modes));
	modes.c_lflag |= TOSTOP;
	MUST(tcsetattr(terminal, TCSANOW, &modes));
	/* The terminal closes as this process exits. */
	signal(SIGHUP, SIG_IGN);
	return terminal;
}

static void a_terminal_that_stops_background_writers(void)
{
	int terminal = controlling_terminal_with_tostop();
	pid_t background = fork_child();
	int status;

	if (!background) {
		MUST(setpgid(0, 0));
		signal(SIGTTOU, SIG_DFL);
		near = *own_adapter(OWN(ibv_open_device(near.context->device)), &near);
		far = *own_adapter(OWN(ibv_open_device(far.context->device)), &far);
		provoke_all_on(terminal);
		release_all();
		_exit(EXIT_SUCCESS);
	}
	assert_int_equal(waitpid(background, &status, WUNTRACED), background);
	assert_false(WIFSTOPPED(status));
	assert_int_equal(status, 0);
}

/* The limit is far above what the log may reach, and the file is all one hole. */
static int file_at_the_size_limit(void)
{
	const struct rlimit limit = { 1 << 30, 1 << 30 };
	int file = log_create();

	MUST(ftruncate(file, limit.rlim_cur));
	MUST(setrlimit(RLIMIT_FSIZE, &limit));
	return file;
}

static void a_file_at_the_size_limit(void)
{
	provoke_all_on(file_at_the_size_limit());
}

static sigset_t block(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	MUST(pthread_sigmask(SIG_BLOCK, &set, NULL));
	return set;
}

static void a_blocked_sigpipe_is_not_left_pending(void)
{
	block(SIGPIPE);
	a_pipe_with_no_reader();
}

static void a_blocked_sigxfsz_is_not_left_pending(void)
{
	block(SIGXFSZ);
	a_file_at_the_size_limit();
}

/* A signal can be pending twice: once for the thread and once for the process. */
static void expect_one_to_stay(int number, int (*send_signal)(int), void (*provoke)(void))
{
	const sigset_t set = block(number);
	const struct timespec at_once = { 0 };

	MUST(send_signal(number));
	provoke();
	assert_int_equal(sigtimedwait(&set, NULL, &at_once), number);
	assert_int_equal(sigtimedwait(&set, NULL, &at_once), -1);
}

static void a_sigpipe_for_the_thread_is_kept(void)
{
	expect_one_to_stay(SIGPIPE, raise, a_pipe_with_no_reader);
}

static int signal_process(int number)
{
	return kill(getpid(), number);
}

static void a_sigpipe_for_the_process_is_kept(void)
{
	expect_one_to_stay(SIGPIPE, signal_process, a_pipe_with_no_reader);
}

static void a_sigxfsz_for_the_process_is_not_doubled(void)
{
	expect_one_to_stay(SIGXFSZ, signal_process, a_file_at_the_size_limit);
}

static void lock_stream(void *stream)
{
	flockfile(stream);
}

static void unlock_stream(void *stream)
{
	funlockfile(stream);
}

static void another_thread_has_locked_the_stream(void)
{
	struct actor *actor = actor_new();

	actor_run(actor, lock_stream, stderr);
	provoke_all_on(log_create());
	actor_run(actor, unlock_stream, stderr);
}

static void *provoke_while_cancelled(void *mishap)
{
	MUST(pthread_cancel(pthread_self()));
	mishap_provoke(mishap);
	pthread_testcancel();
	return NULL;
}

static void a_pending_cancellation_stays_pending(void)
{
	FOR_EACH_MISHAP(kind)
	{
		struct mishap *mishap = mishap_new(kind);
		pthread_t thread;
		void *result;

		MUST(pthread_create(&thread, NULL, provoke_while_cancelled, mishap));
		MUST(pthread_join(thread, &result));
		assert_ptr_equal(result, PTHREAD_CANCELED);
		mishap_check(mishap);
		mishap_use_queue(mishap);
	}
}

static void use_queue_of_current(void *current)
{
	struct mishap *mishap = atomic_exchange((struct mishap * _Atomic *)current, NULL);

	if (mishap)
		mishap_use_queue(mishap);
}

/* The writer stands still in its system call until another thread has used the queue. */
static void the_queue_is_unlocked_by_then(void)
{
	static struct mishap *_Atomic current;

	watch_calls(WRITES, use_queue_of_current, &current);
	FOR_EACH_MISHAP(kind)
	{
		struct mishap *mishap = mishap_new(kind);

		calls_made(WRITES);
		current = mishap;
		mishap_provoke(mishap);
		assert_int_not_equal(calls_made(WRITES), 0);
		mishap_check(mishap);
	}
}

/* Silence would pass all the rest. */
static void expect_lines_through(struct channel channel)
{
	FILE *reader = MUST_GET(fdopen(channel.reader, "r"));
	char line[1024];

	provoke_all_on(channel.writer);
	FOR_EACH_MISHAP(kind)
	assert_true(g_str_has_prefix(MUST_GET(fgets(line, sizeof(line), reader)), "mlxv: "));
	MUST(fclose(reader));
}

static void a_pipe_with_room_gets_the_lines(void)
{
	expect_lines_through(new_pipe());
}

static void a_foreign_pipe_with_room_gets_the_lines(void)
{
	expect_lines_through(new_foreign_pipe());
}

static void a_socket_with_room_gets_the_lines(void)
{
	expect_lines_through(new_socket());
}

static void a_terminal_with_room_gets_the_lines(void)
{
	expect_lines_through(new_terminal());
}

#define NEWER_INTERFACES (RC_SRQ | VIA_WR | VIA_CQ_EX)
#define TEST_BOTH_INTERFACES(function, ages, ...)        \
	TEST(function, .variants = (ages), __VA_ARGS__), \
		TEST(function, .variants = (ages) | NEWER_INTERFACES, __VA_ARGS__)
#define EACH_LINE \
	.explains = { "remote access error", "max_send_sge is", "a receive's num_sge", "cqe is 0" }

static const struct test tests[] = {
	TEST_BOTH_INTERFACES(a_pipe_with_no_reader, NEW_QUEUES),
	TEST_BOTH_INTERFACES(a_full_pipe, NEW_QUEUES),
	TEST(a_closed_descriptor),
	TEST(a_file_that_took_the_number_is_left_alone),
	TEST(a_socket_with_no_reader),
	TEST(a_full_foreign_pipe),
	TEST(a_full_socket),
	TEST(a_terminal_that_has_hung_up),
	TEST(a_full_terminal),
	TEST(a_stopped_terminal),
	TEST(a_terminal_that_stops_background_writers),
	TEST(a_file_at_the_size_limit),
	TEST(a_blocked_sigpipe_is_not_left_pending),
	TEST(a_blocked_sigxfsz_is_not_left_pending),
	TEST(a_sigpipe_for_the_thread_is_kept),
	TEST(a_sigpipe_for_the_process_is_kept),
	TEST(a_sigxfsz_for_the_process_is_not_doubled),
	TEST(another_thread_has_locked_the_stream),
	TEST_BOTH_INTERFACES(a_pending_cancellation_stays_pending, NEW_QUEUES, EACH_LINE),
	TEST_BOTH_INTERFACES(the_queue_is_unlocked_by_then, BOTH_AGES, EACH_LINE, GIVES_NO_REASONS),
	TEST(a_pipe_with_room_gets_the_lines, GIVES_NO_REASONS),
	TEST(a_foreign_pipe_with_room_gets_the_lines, GIVES_NO_REASONS),
	TEST(a_socket_with_room_gets_the_lines, GIVES_NO_REASONS),
	TEST(a_terminal_with_room_gets_the_lines, GIVES_NO_REASONS),
};
TOPIC(harmless_messages, .about_the_host = true)
