/*
 * Tells each story again and again on a new context, failing the first allocation, mapping or
 * kernel command of its creating calls, then the second, and so on. The verb must either pass on
 * the error or make do without, must work when called again, and must leak nothing.
 */
#include <stdio.h>

#include "holdings.h"
#include "story.h"

static const struct story *current_story;
static unsigned int current_call, passed_on, wrong;

static void complain(const char *call, const char *problem)
{
	warnx("%s, failing call %u (%s): %s: %s", current_story->name, current_call,
	      sabotage.failed_call ?: "none", call, problem);
	wrong++;
}

void attempt_begins(void)
{
	sabotage.error = 0;
	sabotage.watching = true;
}

bool attempt_ended(int error, const char *call)
{
	sabotage.watching = false;
	if (!error)
		return false;
	if (error != sabotage.error)
		complain(call, error < 0 ? "errno is not set" : strerror(error));
	if (!sabotage.error)
		exit(EXIT_FAILURE);
	passed_on++;
	return true;
}

/* Zero fails none. Returns whether the story got as far as the call. */
static bool tell_failing(unsigned int call)
{
	struct adapter adapter;

	current_call = sabotage.countdown = call;
	sabotage.failed_call = NULL;
	open_adapter(&adapter);
	current_story->tell(&adapter);
	release_all();
	adapter_close(&adapter);
	return sabotage.failed_call;
}

static void fail_each_call(const struct story *story)
{
	unsigned int call = 0;
	bool reached;

	current_story = story;
	passed_on = 0;
	/* Libraries keep some of what they allocate on first use. */
	tell_failing(call);
	do {
		struct holdings before = holdings_now();

		reached = tell_failing(++call);
		if (!holdings_are_as(before))
			complain("in the end", "there is a leak");
	} while (reached);
	printf("%s: %u calls failed, %u of them with their verb\n", story->name, call - 1,
	       passed_on);
}

int main(void)
{
	setlinebuf(stdout);
	for_each_story(fail_each_call);
	return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
