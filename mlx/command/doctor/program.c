/*
 * The direct verbs that a program and its libraries import, and those among them that we lack. Also
 * whether any of those files is out of our reach, for having rdma-core linked into it.
 */
#include <err.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "mlx/command/command.h"
#include "mlx/command/doctor/report.h"
#include "mlx/command/parts.h"
#include "mlx/provider/dv/unimplemented.h"

#define QUOTED(name) #name,

static const char *const unimplemented[] = { UNIMPLEMENTED_CALLS(QUOTED) NULL };

enum direction {
	IMPORTED,
	EXPORTED,
};

static void gather_from_table(Elf *elf, Elf_Scn *table, size_t strings, enum direction direction,
			      json_t *names)
{
	Elf_Data *symbols = elf_getdata(table, NULL);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(elf, strings, symbol.st_name);

		if (name && g_str_has_prefix(name + strspn(name, "_"), "mlx5dv_") &&
		    (symbol.st_shndx == SHN_UNDEF) == (direction == IMPORTED))
			json_object_set(names, name, json_true());
	}
}

/* Adds direct verbs as keys of `names`. Returns false if the file has no dynamic symbols at all. */
static bool gather(const char *path, enum direction direction, json_t *names)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Elf_Scn *section = NULL;
	bool dynamic = false;
	GElf_Shdr header;
	Elf *elf;

	if (fd < 0)
		err(EXIT_USAGE, "cannot read %s", path);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf_kind(elf) != ELF_K_ELF)
		errx(EXIT_USAGE,
		     "%s is no ELF program or library; for a script, name what it starts", path);
	while ((section = elf_nextscn(elf, section))) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
			continue;
		gather_from_table(elf, section, header.sh_link, direction, names);
		/* A static PIE has the table too, with only the null symbol. */
		dynamic = header.sh_size > header.sh_entsize;
	}
	elf_end(elf);
	close(fd);
	return dynamic;
}

/* Every release has this message, stripped or not. It is in halves lest mlxv itself match. */
static bool holds_libibverbs(const char *path)
{
	g_autofree char *message =
		g_strconcat("libibverbs: Fatal: ", "couldn't allocate device", NULL);
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);

	return file && memmem(g_mapped_file_get_contents(file), g_mapped_file_get_length(file),
			      message, strlen(message));
}

static void check_for_own_rdma_core(json_t *report, const char *path)
{
	if (!g_str_has_prefix(basename(path), "libibverbs.so") && holds_libibverbs(path))
		report_problem(report, "link it to the shared libibverbs.so.1",
			       "%s has its own copy of rdma-core, and so stays on stock", path);
}

/* ldd resolves as the loader would, without running the program. */
static void examine_libraries(json_t *report, const char *path, json_t *imports)
{
	const char *command[] = { "ldd", "--", path, NULL };
	g_autoptr(GError) error = NULL;
	g_autofree char *listing = NULL;
	g_auto(GStrv) pieces = NULL;

	if (!g_spawn_sync(NULL, (char **)command, NULL,
			  G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &listing,
			  NULL, NULL, &error))
		errx(EXIT_OWN_FAILURE, "%s", error->message);
	/* The pieces alternate between other text and a library's path. */
	pieces = g_regex_split_simple("\t(?:.* => )?(.*/.*) \\(0x", listing, G_REGEX_RAW, 0);
	for (char **piece = pieces; piece[0] && piece[1]; piece += 2) {
		gather(piece[1], IMPORTED, imports);
		check_for_own_rdma_core(report, piece[1]);
	}
}

static void report_calls(json_t *report, const char *remedy, const char *path, const char *fate,
			 const json_t *calls)
{
	g_autoptr(GString) list = g_string_new(NULL);
	const json_t *call;
	size_t i;

	json_array_foreach(calls, i, call)
		g_string_append_printf(list, "%s%s", i ? ", " : "", json_string_value(call));
	if (list->len)
		report_problem(report, remedy, "%s imports direct verbs that %s: %s", path, fate,
			       list->str);
}

static void compare(json_t *report, const char *path, json_t *imports, const json_t *exports)
{
	json_auto_t *failing = json_array(), *absent = json_array();
	json_t *names = json_array(), *lacking = json_array();
	const char *name;
	json_t *value;

	json_object_foreach(imports, name, value) {
		json_array_append_new(names, json_string(name));
		if (!json_object_get(exports, name))
			json_array_append_new(absent, json_string(name));
		else if (g_strv_contains(unimplemented, name))
			json_array_append_new(failing, json_string(name));
	}
	json_array_extend(lacking, failing);
	json_array_extend(lacking, absent);
	json_array_append_new(json_object_get(report, "programs"),
			      json_pack("{s:o, s:o, s:o}", "path", text_value(path), "imports",
					names, "lacking", lacking));
	report_calls(report, "where it needs them, start it without `mlxv run`", path,
		     "fail with EOPNOTSUPP under `mlxv run`", failing);
	report_calls(report, "start it without `mlxv run`, or get a newer mlxv", path,
		     "are unknown to mlxv, and so cannot work on its devices", absent);
}

void check_program(json_t *report, const char *name)
{
	g_autofree char *path = strchr(name, '/') ? NULL : g_find_program_in_path(name);
	g_autofree char *stand_in = stand_in_path();
	json_auto_t *imports = json_object(), *exports = json_object();

	if (!path)
		path = g_strdup(name);
	elf_version(EV_CURRENT);
	if (gather(path, IMPORTED, imports)) {
		check_for_own_rdma_core(report, path);
		examine_libraries(report, path, imports);
	} else {
		report_problem(report, "link it dynamically",
			       "%s is linked statically, so no other provider can reach it", path);
	}
	gather(stand_in, EXPORTED, exports);
	compare(report, path, imports, exports);
}
