#include "receiver.h"

#include "check.h"

/* In an SRQ, the link to the next slot comes first. */
static const struct mlx5_wqe_data_seg *segments_of(const struct receiver *receiver, uint16_t index)
{
	return (const void *)(ring_entry(&receiver->ring, index) +
			      (receiver->srq ? sizeof(struct mlx5_wqe_srq_next_seg) : 0));
}

static void check_wqe(const struct receiver *receiver, const struct receive *receive)
{
	const struct mlx5_wqe_data_seg *segment = segments_of(receiver, receive->index);
	const struct scatter_list *buffers = &receive->buffers;

	for (int i = 0; i < buffers->count; i++, segment++) {
		assert_int_equal(be64toh(segment->addr), buffers->sges[i].addr);
		assert_int_equal(be32toh(segment->byte_count), buffers->sges[i].length);
		assert_int_equal(be32toh(segment->lkey), buffers->sges[i].lkey);
	}
	if ((uint32_t)buffers->count < receiver->most_sges) {
		assert_int_equal(segment->byte_count, 0);
		assert_int_equal(be32toh(segment->lkey), MLX5_INVALID_LKEY);
	}
}

void receiver_check(const struct receiver *receiver)
{
	for (const GList *link = receiver->receives.head; link; link = link->next) {
		const struct receive *receive = link->data;

		check_wqe(receiver, receive);
		if (receiver->srq)
			assert_int_not_equal(receive->index, receiver->linked_slot);
	}
	if (receiver->ring.entries && (receiver->srq || receiver->qp->state >= IBV_QPS_RTR))
		assert_int_equal(be32toh(*receiver->ring.record), receiver->posted);
}

/* Finds the receive's slot as the adapter would. */
static void adopt(struct receiver *receiver, struct receive *receive)
{
	receive->consumed = false;
	receive->index = receiver->srq ? receiver->linked_slot : receiver->posted;
	receiver->posted++;
	g_queue_push_tail(&receiver->receives, receive);
	if (receiver->srq) {
		const struct mlx5_wqe_srq_next_seg *link =
			(const void *)ring_entry(&receiver->ring, receive->index);

		receiver->linked_slot = be16toh(link->next_wqe_index);
		assert_in_range(receiver->linked_slot, 0, receiver->ring.entries - 1);
	}
}

/* A QP's own slots are used in turn, so the next may still be taken while others are free. */
static bool is_full(struct receiver *receiver)
{
	const struct receive *oldest = g_queue_peek_head(&receiver->receives);

	return receiver->receives.length == receiver->capacity ||
	       (oldest && !receiver->srq &&
		(uint16_t)(receiver->posted - oldest->index) == receiver->ring.entries);
}

static int append(struct receiver *receiver, const struct ibv_recv_wr *wr)
{
	struct receive receive = { .wr_id = wr->wr_id };

	if (!receiver->ready || (uint32_t)wr->num_sge > receiver->most_sges ||
	    (wr->num_sge && !wr->sg_list) ||
	    !scatter_list_from(&receive.buffers, wr->sg_list, wr->num_sge))
		return EINVAL;
	if (is_full(receiver))
		return ENOMEM;
	adopt(receiver, g_memdup2(&receive, sizeof(receive)));
	return 0;
}

void receiver_post(struct receiver *receiver, struct ibv_recv_wr *chain)
{
	struct ibv_recv_wr *refused = chain, *unposted = NULL;
	int error = receiver->srq ? ibv_post_srq_recv(receiver->srq, chain, &unposted)
				  : ibv_post_recv(receiver->qp, chain, &unposted);
	int expected = 0;

	while (refused && !(expected = append(receiver, refused)))
		refused = refused->next;
	assert_int_equal(error, expected);
	assert_ptr_equal(unposted, refused);
	receiver_check(receiver);
}

struct receive *receiver_consume(struct receiver *receiver, unsigned int skipped)
{
	struct receive *chosen = NULL;

	for (GList *link = receiver->receives.head; link; link = link->next) {
		struct receive *receive = link->data;

		if (receive->consumed)
			continue;
		chosen = receive;
		if (!skipped--)
			break;
	}
	if (chosen)
		chosen->consumed = true;
	return chosen;
}

void receiver_retire(struct receiver *receiver, struct receive *receive)
{
	g_queue_remove(&receiver->receives, receive);
	g_free(receive);
}

void receiver_repost(struct receiver *receiver, struct receive *receive)
{
	uint16_t faulted = receive->index;

	g_queue_remove(&receiver->receives, receive);
	adopt(receiver, receive);
	/* The kernel may still be reading that slot, so it must rest. */
	assert_int_not_equal(receiver->linked_slot, faulted);
}

void receiver_reset(struct receiver *receiver)
{
	g_queue_clear_full(&receiver->receives, g_free);
	receiver->posted = 0;
	receiver->ready = false;
}
