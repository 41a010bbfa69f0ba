/* Installs the filters, and answers their notifications on a thread that none applies to. */
#include "harness/system_calls.h"

#include "harness/test.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct call {
	int number;
	enum call_kind kind;
	atomic_int count;
} calls[] = {
	{ SYS_membarrier, .kind = BARRIERS },	{ SYS_nanosleep, .kind = WAITS },
	{ SYS_clock_nanosleep, .kind = WAITS },
#ifndef __SANITIZE_THREAD__ /* Its own locks make these, and the answering thread needs them. */
	{ SYS_futex, .kind = WAITS },		{ SYS_sched_yield, .kind = WAITS },
#endif
	{ SYS_write, .kind = WRITES },		{ SYS_writev, .kind = WRITES },
	{ SYS_pwritev2, .kind = WRITES },	{ SYS_sendto, .kind = WRITES },
	{ SYS_sendmsg, .kind = WRITES },
};

static struct {
	atomic_bool has_answerer;
	atomic_int listener;
	job meanwhile;
	void *argument;
} watch;

static int install_filter(unsigned int kinds, uint32_t action, unsigned int flags)
{
	struct sock_filter rules[2 * ARRAY_LENGTH(calls) + 2], *next = rules;
	int result;

	*next++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
					       offsetof(struct seccomp_data, nr));
	FOR_EACH(call, calls) {
		if (!(call->kind & kinds))
			continue;
		*next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, call->number, 0, 1);
		*next++ = (struct sock_filter)BPF_STMT(BPF_RET, action);
	}
	*next++ = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);

	MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
			 &(struct sock_fprog){ next - rules, rules });
	require(result >= 0, "seccomp filters");
	return result;
}

/* A signal may withdraw a notification at any point. Its call is then made again, or fails. */
static void answer_one_call(void)
{
	struct seccomp_notif notification = { 0 };
	struct seccomp_notif_resp answer = { .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };

	if (ioctl(watch.listener, SECCOMP_IOCTL_NOTIF_RECV, &notification))
		return;
	if (watch.meanwhile)
		watch.meanwhile(watch.argument);
	FOR_EACH(call, calls)
		if (call->number == notification.data.nr)
			call->count++;
	answer.id = notification.id;
	ioctl(watch.listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

static void *answer_calls(void *unused)
{
	unsigned int rounds = 0;

	watch.has_answerer = true;
	/* Waking this thread would take a system call, which might be a watched one. */
	while (!watch.listener)
		wait_for_adapter(&rounds);
	for (;;)
		answer_one_call();
	return unused;
}

void watch_calls(unsigned int kinds, job meanwhile, void *argument)
{
	unsigned int rounds = 0;
	pthread_t thread;

	watch.meanwhile = meanwhile;
	watch.argument = argument;
	MUST(pthread_create(&thread, NULL, answer_calls, NULL));
	MUST(pthread_detach(thread));
	/* While it starts it may sleep on a sanitizer's lock, and could not answer its own waking.
	 */
	while (!watch.has_answerer)
		wait_for_adapter(&rounds);
	watch.listener =
		install_filter(kinds, SECCOMP_RET_USER_NOTIF, SECCOMP_FILTER_FLAG_NEW_LISTENER);
}

int calls_made(unsigned int kinds)
{
	int count = 0;

	FOR_EACH(call, calls)
		if (call->kind & kinds)
			count += atomic_exchange(&call->count, 0);
	return count;
}

void forbid_membarrier(void)
{
	install_filter(BARRIERS, SECCOMP_RET_ERRNO | EPERM, 0);
}
