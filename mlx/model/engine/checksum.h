/* The Internet checksum of RFC 1071. */
#ifndef SIM_ENGINE_CHECKSUM_H
#define SIM_ENGINE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* Only the last range of a sum may have an odd length. */
static inline uint32_t checksum_add(uint32_t sum, const void *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		sum += (uint32_t)((const uint8_t *)bytes)[i] << (i % 2 ? 0 : 8);
	return sum;
}

static inline uint16_t checksum_finish(uint32_t sum)
{
	while (sum > UINT16_MAX)
		sum = (sum & UINT16_MAX) + (sum >> 16);
	return ~sum;
}

#endif
