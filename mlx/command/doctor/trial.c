#include "mlx/command/doctor/trial.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel-abi/objects.h"
#include "mlx/command/command.h"

static json_t *try_device(struct ibv_device *device)
{
	struct ibv_context *context = ibv_open_device(device);
	int error = context ? 0 : errno;
	Dl_info origin = { .dli_fname = "unknown" };
	g_autofree char *library = NULL;

	if (context)
		ibv_close_device(context);
	dladdr(((struct verbs_device *)device)->ops, &origin);
	library = g_path_get_basename(origin.dli_fname);
	return json_pack("{s:o, s:i}", "library", text_value(library), "error", error);
}

static int try_devices(const char *library, int answer)
{
	json_auto_t *taken = json_object();
	struct ibv_device **devices;

	setenv("MLXV_LOG", "errors", true);
	if (library && !dlopen(library, RTLD_NOW | RTLD_GLOBAL)) {
		fputs(dlerror(), stderr);
		return EXIT_FAILURE;
	}
	devices = ibv_get_device_list(NULL);
	for (struct ibv_device **device = devices; device && *device; device++)
		json_object_set_new(taken, ibv_get_device_name(*device), try_device(*device));
	return json_dumpfd(taken, answer, 0) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static char *read_and_close(int fd)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	char *text;

	if (!g_file_get_contents(path, &text, NULL, NULL))
		errx(EXIT_OWN_FAILURE, "cannot read the result of a trial");
	close(fd);
	return text;
}

struct trial trial_run(const char *library)
{
	int answer = memfd_create("answer", MFD_CLOEXEC);
	int messages = memfd_create("messages", MFD_CLOEXEC);
	pid_t child = answer < 0 || messages < 0 ? -1 : fork();
	g_autofree char *json = NULL;

	if (child < 0)
		err(EXIT_OWN_FAILURE, "cannot start a trial");
	if (!child) {
		dup2(messages, STDERR_FILENO);
		_exit(try_devices(library, answer));
	}
	waitpid(child, NULL, 0);
	json = read_and_close(answer);
	return (struct trial){ json_loads(json, 0, NULL), read_and_close(messages) };
}

void trial_clear(struct trial *trial)
{
	json_decref(trial->taken);
	g_free(trial->messages);
}
