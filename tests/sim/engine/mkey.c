/* Checks a key and translates its addresses. */
#include "engine/mkey.h"

#include <endian.h>
#include <infiniband/mlx5dv.h>
#include <string.h>

/* Indirect keys may name each other, so the walk needs a bound. */
#define MAX_INDIRECTION 4
#define PAGE_ENTRY_FLAGS UINT64_C(0xff)
#define DEMAND_PAGE_SHIFT 12

struct range {
	uint64_t address, length;
};

static size_t translation_bytes(const struct mkey *mkey)
{
	return (size_t)mkey->context.translation_octwords * OCTWORD_BYTES;
}

struct mkey *mkey_create(struct adapter *adapter, const struct mkey_context *context)
{
	struct mkey *mkey = g_new0(struct mkey, 1);

	if (!table_add(&adapter->mkeys, mkey, &mkey->index)) {
		g_free(mkey);
		return NULL;
	}
	mkey->adapter = adapter;
	mkey->context = *context;
	mkey->translation = g_malloc0(translation_bytes(mkey));
	return mkey;
}

void mkey_destroy(struct mkey *mkey)
{
	table_remove(&mkey->adapter->mkeys, mkey->index);
	g_clear_pointer(&mkey->present_pages, g_hash_table_unref);
	g_free(mkey->translation);
	g_free(mkey);
}

uint32_t mkey_key(const struct mkey *mkey)
{
	return mkey->index << MKEY_VARIANT_BITS | mkey->context.variant;
}

struct mkey *mkey_find(struct adapter *adapter, uint32_t key)
{
	struct mkey *mkey = table_find(&adapter->mkeys, key >> MKEY_VARIANT_BITS);

	return mkey && mkey_key(mkey) == key ? mkey : NULL;
}

bool mkey_set_translation(struct mkey *mkey, uint64_t offset, const void *entries, size_t length)
{
	if (offset > translation_bytes(mkey) || length > translation_bytes(mkey) - offset)
		return false;
	if (length)
		memcpy(mkey->translation + offset, entries, length);
	return true;
}

bool mkey_covers(const struct mkey *mkey, uint64_t address, uint64_t length)
{
	const struct mkey_context *context = &mkey->context;
	uint64_t offset = address - context->start;

	return context->unbounded || (address >= context->start && offset <= context->length &&
				      length <= context->length - offset);
}

bool mkey_page_in(struct mkey *mkey, uint64_t address, uint64_t length)
{
	bool absent = false;

	if (!mkey->context.on_demand || !length || !mkey_covers(mkey, address, length))
		return false;
	if (!mkey->present_pages)
		mkey->present_pages = g_hash_table_new(NULL, NULL);
	for (uint64_t page = address >> DEMAND_PAGE_SHIFT;
	     page <= (address + length - 1) >> DEMAND_PAGE_SHIFT; page++)
		absent |= g_hash_table_add(mkey->present_pages, GSIZE_TO_POINTER(page));
	return absent;
}

static bool belongs_to(const struct mkey *mkey, const struct accessor *accessor)
{
	const struct mkey_context *context = &mkey->context;

	return !context->free && (context->pd == accessor->pd || context->pd == MKEY_ANY_PD) &&
	       (context->qpn == MKEY_ANY_QP || context->qpn == accessor->qpn);
}

static bool translate_pages(const struct mkey *mkey, struct range range, struct span *span)
{
	uint64_t page_bytes = UINT64_C(1) << mkey->context.page_shift;
	uint64_t position = range.address - (mkey->context.start & ~(page_bytes - 1));
	const __be64 *pages = (const __be64 *)mkey->translation;

	while (range.length) {
		uint64_t page = position / page_bytes, within = position % page_bytes;
		uint64_t piece = MIN(range.length, page_bytes - within);

		if (page >= translation_bytes(mkey) / sizeof(*pages))
			return false;
		span_add(span, mkey->context.memory,
			 (be64toh(pages[page]) & ~PAGE_ENTRY_FLAGS) + within, piece);
		position += piece;
		range.length -= piece;
	}
	return true;
}

static bool resolve(const struct accessor *accessor, uint32_t key, struct range range,
		    struct span *span, int depth);

/* The outer key grants remote rights; the keys beneath it need only the local ones. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_INDIRECTION */
static bool translate_indirect(const struct mkey *mkey, const struct accessor *accessor,
			       struct range range, struct span *span, int depth)
{
	const struct mlx5_wqe_umr_klm_seg *entries = (const void *)mkey->translation;
	uint64_t offset = range.address - mkey->context.start;
	bool reads = accessor->right & (ACCESS_LOCAL_READ | ACCESS_REMOTE_READ);
	struct accessor inner = *accessor;

	inner.right = reads ? ACCESS_LOCAL_READ : ACCESS_LOCAL_WRITE;
	for (uint32_t i = 0; range.length && i < mkey->context.translation_octwords; i++) {
		uint64_t bytes = be32toh(entries[i].byte_count);

		if (offset >= bytes) {
			offset -= bytes;
			continue;
		}
		struct range piece = { be64toh(entries[i].address) + offset,
				       MIN(range.length, bytes - offset) };

		if (!resolve(&inner, be32toh(entries[i].mkey), piece, span, depth + 1))
			return false;
		range.length -= piece.length;
		offset = 0;
	}
	return !range.length;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_INDIRECTION */
static bool resolve(const struct accessor *accessor, uint32_t key, struct range range,
		    struct span *span, int depth)
{
	struct mkey *mkey = mkey_find(accessor->adapter, key);

	if (!mkey || depth > MAX_INDIRECTION || !belongs_to(mkey, accessor) ||
	    !(mkey->context.access & accessor->right) ||
	    !mkey_covers(mkey, range.address, range.length))
		return false;
	mkey_page_in(mkey, range.address, range.length);
	switch (mkey->context.kind) {
	case MKEY_PHYSICAL:
		span_add(span, mkey->context.memory, range.address, range.length);
		return true;
	case MKEY_VIRTUAL:
		span_add(span, mkey->context.memory,
			 mkey->context.base + (range.address - mkey->context.start), range.length);
		return true;
	case MKEY_NULL:
		span_add(span, NULL, 0, range.length);
		return true;
	case MKEY_PAGES:
		return translate_pages(mkey, range, span);
	case MKEY_INDIRECT:
		return translate_indirect(mkey, accessor, range, span, depth);
	}
	return false;
}

bool mkey_resolve(const struct accessor *accessor, uint32_t key, uint64_t address, uint64_t length,
		  struct span *span)
{
	return resolve(accessor, key, (struct range){ address, length }, span, 0);
}

bool mkey_invalidate(const struct accessor *accessor, uint32_t key)
{
	struct mkey *mkey = mkey_find(accessor->adapter, key);

	if (!mkey || !mkey->context.remote_invalidate || !belongs_to(mkey, accessor))
		return false;
	mkey->context.free = true;
	mkey->context.qpn = MKEY_ANY_QP;
	return true;
}
