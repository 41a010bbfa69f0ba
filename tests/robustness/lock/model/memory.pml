/*
 * Memory as x86 has it: a store waits in its thread's queue for any length of time, and until then
 * only that thread sees it. The includer defines THREADS and ADDRESSES, and `me` in each process.
 *
 * NO_BARRIER  leaves out membarrier, which must break whatever rests on it
 */

#define BUFFER_DEPTH 3
#define MINE(address) (me * ADDRESSES + (address))

byte memory[ADDRESSES];
chan buffer[THREADS] = [BUFFER_DEPTH] of { byte, byte };
byte buffered[THREADS * ADDRESSES], newest[THREADS * ADDRESSES];

#define load(address) (buffered[MINE(address)] -> newest[MINE(address)] : memory[address])
/* A locked instruction, like a fence, waits for this. */
#define drained(thread) (len(buffer[thread]) == 0)

inline store(address, value)
{
	d_step {
		buffer[me] ! address, value;
		newest[MINE(address)] = value;
		buffered[MINE(address)]++
	}
}

inline membarrier()
{
#ifndef NO_BARRIER
	for (other : 0 .. THREADS - 1) {
		drained(other)
	}
	other = 0
#else
	skip
#endif
}

active [THREADS] proctype drain()
{
	byte me = _pid, address, value;
end:	do
	:: d_step {
		buffer[me] ? address, value;
		memory[address] = value;
		buffered[MINE(address)]--;
		newest[MINE(address)] = (buffered[MINE(address)] -> newest[MINE(address)] : 0);
		address = 0;
		value = 0
	}
	od
}
