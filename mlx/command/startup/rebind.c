/*
 * A function's address is kept in two kinds of place, and we change both, in memory alone. The
 * slots that relocations have filled serve the callers that are bound already. The library's symbol
 * table serves all that come later: lazy binding, further libraries, and dlsym on its handle.
 */
#include "mlx/command/startup/rebind.h"

#include <dlfcn.h>
#include <link.h>
#include <stdalign.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mlx/provider/base/compiler.h"

static const struct direct_verb {
	const char *name, *version;
} direct_verbs[] = {
#include "direct_verbs.inc"
	{ "mlx5dv_init_obj", "MLX5_1.0" }, /* the one name with a second version */
};

struct move {
	uintptr_t from, to;
	ElfW(Sym) * symbol;
};

struct span {
	uintptr_t first, last;
};

struct plan {
	struct link_map *source;
	struct span functions, symbol_values; /* of all the moves */
	size_t count;
	struct move moves[COUNT(direct_verbs)];
};

static void widen(struct span *span, const void *address)
{
	span->first = span->first ? smaller(span->first, (uintptr_t)address) : (uintptr_t)address;
	span->last = larger(span->last, (uintptr_t)address);
}

static bool plan_move(struct plan *plan, void *from, void *to, const struct direct_verb *verb)
{
	void *old = dlvsym(from, verb->name, verb->version);
	void *new = dlvsym(to, verb->name, verb->version);
	void *holder, *symbol;
	Dl_info found;

	if (!old || !new || !dladdr1(old, &found, &holder, RTLD_DL_LINKMAP) ||
	    holder != plan->source)
		return true;
	/* If the linker folded two functions into one, we cannot tell their callers apart. */
	if (!dladdr1(old, &found, &symbol, RTLD_DL_SYMENT) || !symbol ||
	    strcmp(found.dli_sname, verb->name) != 0)
		return false;
	plan->moves[plan->count++] = (struct move){ (uintptr_t)old, (uintptr_t) new, symbol };
	widen(&plan->functions, old);
	widen(&plan->symbol_values, &((ElfW(Sym) *)symbol)->st_value);
	return true;
}

static uintptr_t page_of(uintptr_t address)
{
	return address & -(uintptr_t)getpagesize();
}

/* As the loader has left it. */
static int protection_at(const struct dl_phdr_info *object, uintptr_t address)
{
	int protection = PROT_READ;

	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;
		uintptr_t end = start + segment->p_memsz;

		if (segment->p_type == PT_GNU_RELRO && page_of(start) <= address &&
		    address < page_of(end))
			return PROT_READ;
		if (segment->p_type == PT_LOAD && start <= address && address < end)
			protection |= (segment->p_flags & PF_W ? PROT_WRITE : 0) |
				      (segment->p_flags & PF_X ? PROT_EXEC : 0);
	}
	return protection;
}

/* A page that holds code too stays executable, for the threads that may be running it. */
static bool protect(const struct dl_phdr_info *object, struct span words, int extra)
{
	uintptr_t start = page_of(words.first);

	return !mprotect(pointer_from(start), words.last + sizeof(uintptr_t) - start,
			 protection_at(object, words.first) | extra);
}

static bool move_symbols(const struct dl_phdr_info *object, const struct plan *plan)
{
	if (!protect(object, plan->symbol_values, PROT_WRITE))
		return false;
	for (const struct move *move = plan->moves; move < plan->moves + plan->count; move++)
		move->symbol->st_value = move->to - object->dlpi_addr;
	return protect(object, plan->symbol_values, 0);
}

static bool store(const struct dl_phdr_info *object, uintptr_t *slot, uintptr_t value)
{
	struct span word = { (uintptr_t)slot, (uintptr_t)slot };

	if (!protect(object, word, PROT_WRITE))
		return false;
	*slot = value;
	return protect(object, word, 0);
}

/* The slot may be any variable of the program's, which a sanitizer need not hear about. */
__attribute__((no_sanitize("address", "thread"))) static bool
move_slot(const struct dl_phdr_info *object, const struct plan *plan, uintptr_t *slot)
{
	uintptr_t address = *slot;

	if (address < plan->functions.first || address > plan->functions.last)
		return true;
	for (const struct move *move = plan->moves; move < plan->moves + plan->count; move++)
		if (move->from == address)
			return store(object, slot, move->to);
	return true;
}

/* 0 if there is no such entry. */
static uintptr_t dynamic_value(const ElfW(Dyn) * entry, int tag)
{
	while (entry->d_tag != DT_NULL && entry->d_tag != tag)
		entry++;
	return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* `form` is DT_REL or DT_RELA. The first is a prefix of the second. */
static bool move_slots(const struct dl_phdr_info *object, const struct plan *plan, uintptr_t table,
		       size_t size, uintptr_t form)
{
	size_t step = form == DT_RELA ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));

	/* The loader has added the base already, unless the dynamic section is read-only. */
	if (table < object->dlpi_addr)
		table += object->dlpi_addr;
	for (size_t offset = 0; offset < size; offset += step) {
		const ElfW(Rel) *relocation = pointer_from(table + offset);
		uintptr_t slot = object->dlpi_addr + relocation->r_offset;
		bool names_symbol = _ElfW(ELF, __ELF_NATIVE_CLASS, R_SYM)(relocation->r_info);

		if (names_symbol && slot % alignof(uintptr_t) == 0 &&
		    !move_slot(object, plan, pointer_from(slot)))
			return false;
	}
	return true;
}

static const ElfW(Dyn) * dynamic_section(const struct dl_phdr_info *object)
{
	for (int i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
			return pointer_from(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
	return NULL;
}

static bool move_relocations(const struct dl_phdr_info *object, const struct plan *plan,
			     const ElfW(Dyn) * dynamic)
{
	return move_slots(object, plan, dynamic_value(dynamic, DT_JMPREL),
			  dynamic_value(dynamic, DT_PLTRELSZ), dynamic_value(dynamic, DT_PLTREL)) &&
	       move_slots(object, plan, dynamic_value(dynamic, DT_RELA),
			  dynamic_value(dynamic, DT_RELASZ), DT_RELA) &&
	       move_slots(object, plan, dynamic_value(dynamic, DT_REL),
			  dynamic_value(dynamic, DT_RELSZ), DT_REL);
}

static int fails_to_move(struct dl_phdr_info *object, size_t size, void *argument)
{
	const ElfW(Dyn) *dynamic = dynamic_section(object);
	const struct plan *plan = argument;

	(void)size;
	if (dynamic == plan->source->l_ld)
		return !move_symbols(object, plan);
	return dynamic && !move_relocations(object, plan, dynamic);
}

static bool rebind(void *from, void *to, const struct direct_verb *verbs, size_t count)
{
	struct plan plan = { 0 };

	if (dlinfo(from, RTLD_DI_LINKMAP, &plan.source))
		return false;
	for (size_t i = 0; i < count; i++)
		if (!plan_move(&plan, from, to, &verbs[i]))
			return false;
	return !plan.count || !dl_iterate_phdr(fails_to_move, &plan);
}

bool rebind_direct_verbs(void *from, void *to)
{
	return rebind(from, to, direct_verbs, COUNT(direct_verbs));
}

/* libibverbs is built as its libmlx5 is, and so stands in for one that is not loaded yet. */
bool rebind_rehearse(void *stock)
{
	static const struct direct_verb sample = { "ibv_get_sysfs_path", "IBVERBS_1.0" };
	void *library = stock ? NULL : dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);

	return stock ? rebind_direct_verbs(stock, stock)
		     : library && rebind(library, library, &sample, 1);
}
