/*
 * Read by sparse alone, in place of the C library's header. It gives the byte-order conversions
 * the kernel's __beN and __leN types, so that a missing or doubled conversion is reported.
 */
#pragma once

#include_next <endian.h>
#include <linux/types.h>

#define RETYPED(from, to, value) ((__attribute__((force)) to)(from){ (value) })

#undef htobe16
#undef htobe32
#undef htobe64
#undef be16toh
#undef be32toh
#undef be64toh
#undef htole16
#undef htole32
#undef htole64
#undef le16toh
#undef le32toh
#undef le64toh

#define htobe16(value) RETYPED(__u16, __be16, value)
#define htobe32(value) RETYPED(__u32, __be32, value)
#define htobe64(value) RETYPED(__u64, __be64, value)
#define be16toh(value) RETYPED(__be16, __u16, value)
#define be32toh(value) RETYPED(__be32, __u32, value)
#define be64toh(value) RETYPED(__be64, __u64, value)
#define htole16(value) RETYPED(__u16, __le16, value)
#define htole32(value) RETYPED(__u32, __le32, value)
#define htole64(value) RETYPED(__u64, __le64, value)
#define le16toh(value) RETYPED(__le16, __u16, value)
#define le32toh(value) RETYPED(__le32, __u32, value)
#define le64toh(value) RETYPED(__le64, __u64, value)
