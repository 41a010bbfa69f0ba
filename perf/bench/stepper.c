/*
 * Single-steps with x86's trap flag. The thread takes its own traps, which costs half of what a
 * tracer's round trip does. The handler only records the registers; decoding comes afterwards.
 */
#include "stepper.h"
#include "host.h"

#include "support/must.h"

#include <Zydis/Zydis.h>
#include <dlfcn.h>
#include <glib.h>
#include <signal.h>
#include <string.h>
#include <x86intrin.h>

enum {
	TRAP_FLAG = 1 << 8,
	MAX_STEPS = 1 << 18,
};

/* The registers just before an instruction runs. */
struct step {
	gregset_t registers;
};

struct range {
	uintptr_t start;
	uintptr_t end;
};

const bool stepper_works = true;

static struct step steps[MAX_STEPS];
static volatile sig_atomic_t step_count;

static void record_step(int signal, siginfo_t *info, void *context)
{
	const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	(void)signal;
	(void)info;
	/* A REP prefix traps after every round. */
	if (step_count && steps[step_count - 1].registers[REG_RIP] == registers[REG_RIP])
		return;
	if (step_count < MAX_STEPS)
		memcpy(steps[step_count++].registers, registers, sizeof(gregset_t));
}

void stepper_start(void)
{
	struct sigaction action = { .sa_sigaction = record_step, .sa_flags = SA_SIGINFO };

	MUST(sigaction(SIGTRAP, &action, NULL));
	step_count = 0;
	__writeeflags(__readeflags() | TRAP_FLAG);
}

void stepper_stop(void)
{
	__writeeflags(__readeflags() & ~TRAP_FLAG);
	if (step_count == 0)
		errx(EXIT_FAILURE, "this machine does not single-step");
	if (step_count == MAX_STEPS)
		errx(EXIT_FAILURE, "the burst is too long to single-step");
}

static ZydisDisassembledInstruction decode(const struct step *step)
{
	uintptr_t address = step->registers[REG_RIP];
	ZydisDisassembledInstruction decoded;

	if (ZYAN_FAILED(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, address, (void *)address,
					      ZYDIS_MAX_INSTRUCTION_LENGTH, &decoded)))
		errx(EXIT_FAILURE, "cannot decode the instruction at %p", (void *)address);
	return decoded;
}

/* The adapter's pages are the only ones that a worker maps shared and writable. */
static GArray *device_ranges(void)
{
	GArray *ranges = g_array_new(false, false, sizeof(struct range));
	g_auto(GStrv) mappings = host_mappings();

	for (char **line = mappings; *line; line++) {
		struct range range;
		char *rest;

		range.start = strtoul(*line, &rest, 16);
		range.end = strtoul(rest + 1, &rest, 16);
		if (g_str_has_prefix(rest + strlen(" r"), "w-s"))
			g_array_append_val(ranges, range);
	}
	return ranges;
}

static uintptr_t address_of(const struct step *step, const ZydisDisassembledInstruction *decoded,
			    const ZydisDecodedOperand *operand)
{
	static const int in_encoding_order[] = {
		REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
		REG_R8,	 REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
	};
	ZydisRegisterContext context = { 0 };
	ZyanU64 address;

	for (size_t i = 0; i < G_N_ELEMENTS(in_encoding_order); i++)
		context.values[ZYDIS_REGISTER_RAX + i] = step->registers[in_encoding_order[i]];
	if (ZYAN_FAILED(ZydisCalcAbsoluteAddressEx(&decoded->info, operand,
						   decoded->runtime_address, &context, &address)))
		errx(EXIT_FAILURE, "cannot tell where '%s' stores", decoded->text);
	return address;
}

static const ZydisDecodedOperand *memory_written(const ZydisDisassembledInstruction *decoded)
{
	for (int i = 0; i < decoded->info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			return operand;
	}
	return NULL;
}

static bool in_ranges(const GArray *ranges, uintptr_t address)
{
	for (unsigned int i = 0; i < ranges->len; i++) {
		struct range range = g_array_index(ranges, struct range, i);

		if (range.start <= address && address < range.end)
			return true;
	}
	return false;
}

static Dl_info file_of(const void *code)
{
	Dl_info file;

	if (!dladdr(code, &file))
		errx(EXIT_FAILURE, "the instruction at %p belongs to no file", code);
	return file;
}

struct step_counts stepper_count(void)
{
	g_autoptr(GArray) device = device_ranges();
	struct step_counts counts = { .instructions = step_count };
	const void *executable = file_of(stepper_count).dli_fbase;

	for (const struct step *step = steps; step < steps + step_count; step++) {
		ZydisDisassembledInstruction decoded = decode(step);
		const ZydisDecodedOperand *written = memory_written(&decoded);
		ZydisMnemonic mnemonic = decoded.info.mnemonic;

		counts.library_instructions +=
			file_of((void *)step->registers[REG_RIP]).dli_fbase != executable;
		counts.fences += mnemonic == ZYDIS_MNEMONIC_LFENCE ||
				 mnemonic == ZYDIS_MNEMONIC_SFENCE ||
				 mnemonic == ZYDIS_MNEMONIC_MFENCE;
		if (!written)
			continue;
		/* An exchange with memory is locked without saying so. */
		counts.locked += decoded.info.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
				 mnemonic == ZYDIS_MNEMONIC_XCHG;
		counts.mmio_stores += in_ranges(device, address_of(step, &decoded, written));
	}
	return counts;
}

void stepper_list(FILE *stream)
{
	for (const struct step *step = steps; step < steps + step_count; step++) {
		ZydisDisassembledInstruction decoded = decode(step);
		char *address = (char *)step->registers[REG_RIP];
		Dl_info file = file_of(address);

		fprintf(stream, "%s+%#tx\t%s\n", basename(file.dli_fname),
			address - (char *)file.dli_fbase, decoded.text);
	}
}
