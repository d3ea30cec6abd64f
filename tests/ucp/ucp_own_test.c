// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What only xcomm's libucp can be asked: its limits, its variables, and calls newer than 1.13. */
#include <dlfcn.h>

#include "support/fixture.h"
#include "support/netlink.h"
#include "support/settings.h"
#include "ucp/api.h"

#define PIECE 4096
/* Just more than fit the arena. */
#define NR_PIECES 2030

#define NEWER(function) ((typeof(function) *)dlsym(RTLD_DEFAULT, #function))

/* The setting counts for what is created meanwhile. */
static void open_both_with(struct node *a, struct node *b, const char *name, uint64_t value)
{
	CHECK_EQ(0, set_setting(name, value));
	open_both(a, b);
	restore_settings();
}

TEST_ON(joined, a_stream_that_overflows_the_arena_comes_before_the_failure)
{
	struct buffer *sent = source(BYTES, NR_PIECES * PIECE, 1), *taken = sink(BYTES, sent->size);
	struct call *receive;

	converse(a, b, FORTH);
	receive = stream_receive(b->ep, taken, UCP_STREAM_RECV_FLAG_WAITALL);
	b->is_paused = true;
	for (size_t i = 0; i < NR_PIECES; i++)
		CHECK(!ucp_stream_send_nbx(a->ep, sent->base + i * PIECE, PIECE,
					   &(ucp_request_param_t){}));
	CHECK_OK(finish(start_closing(a, 0)));
	b->is_paused = false;
	PROGRESS_UNTIL(b->nr_errors);
	CHECK(has_ended(receive));
	CHECK_OK(finish(receive));
	CHECK(holds(taken, sent->size, 1));
}

TEST_ON(nodes, closed_endpoints_give_their_connections_back)
{
	open_both_with(a, b, "max_endpoints", 8);
	for (int i = 0; i < 24; i++) {
		a->ep = ep_to_worker(a, b, (ucp_ep_params_t){});
		if (i % 2)
			b->ep = ep_to_worker(b, a, (ucp_ep_params_t){});
		check_tagged(a, BYTES, b, BYTES, TINY, 0);
		if (b->ep)
			check_tagged(b, BYTES, a, BYTES, TINY, 0);
		CHECK_OK(finish(start_closing(a, 0)));
		if (!b->ep)
			b->ep = ep_to_worker(b, a, (ucp_ep_params_t){});
		CHECK_OK(finish(start_closing(b, 0)));
	}
}

TEST_ON(nodes, operations_beyond_the_quota_wait_and_keep_their_order)
{
	struct call *sends[40], *receives[ARRAY_SIZE(sends)];
	struct buffer *sinks[ARRAY_SIZE(sends)];

	open_both_with(a, b, "max_requests", 8);
	join_by_address(a, b);
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		sends[i] = (i % 3 ? tag_send_sync : tag_send)(a->ep, source(BYTES, TINY, i), 1);
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++) {
		sinks[i] = sink(BYTES, TINY);
		receives[i] = tag_receive(b, sinks[i], 1, -1);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++) {
		CHECK_OK(finish(sends[i]));
		CHECK_OK(finish(receives[i]));
		CHECK(holds(sinks[i], TINY, i));
	}
}

TEST_ON(nodes, a_close_loses_no_message_that_the_peer_had_no_room_for)
{
	const size_t count = 400;

	open_both_with(a, b, "peer_memory", 1 << 20);
	a->ep = ep_to_worker(a, b, (ucp_ep_params_t){});
	check_tagged(a, BYTES, b, BYTES, TINY, 0);
	for (size_t i = 0; i < count; i++)
		CHECK(has_ended(tag_send(a->ep, source(BYTES, PIECE, i), 1)));
	CHECK_OK(finish(start_closing(a, 0)));
	/* Round trips on other endpoints, in which the close gets as far as it can. */
	a->ep = ep_to_worker(a, b, (ucp_ep_params_t){});
	for (int i = 0; i < 8; i++)
		check_am(a, BYTES, b, BYTES, 8, TINY, 0);
	for (size_t i = 0; i < count; i++) {
		struct buffer *taken = sink(BYTES, PIECE);

		CHECK_OK(finish(tag_receive(b, taken, 1, -1)));
		CHECK(holds(taken, PIECE, i));
	}
}

TEST_ON(pair, a_fence_orders_a_put_before_a_message)
{
	struct window window = open_window(a, b, LARGE);
	struct buffer *sent = source(BYTES, LARGE, 1);
	struct call *call;

	check_tagged(a, BYTES, b, BYTES, TINY, 0);
	call = put(&window, 0, sent->base, LARGE);
	CHECK_OK(ucp_worker_fence(a->worker));
	check_tagged(a, BYTES, b, BYTES, TINY, 0);
	CHECK(!memcmp(window.bytes, sent->base, LARGE));
	CHECK_OK(finish(call));
	close_window(&window);
}

TEST_ON(pair, a_put_out_of_range_fails_only_the_next_flush)
{
	struct window window = open_window(a, b, PIECE);

	check_put(&window, 0, 8);
	CHECK_OK(finish(put(&window, PIECE, "outside", 8)));
	CHECK_EQ(UCS_ERR_INVALID_ADDR, finish(start_flush(a->ep)));
	check_put(&window, 0, 8);
	close_window(&window);
}

TEST_ON(pair, a_list_has_an_address_and_a_key_for_each_buffer)
{
	struct window windows[] = { open_window(a, b, MEDIUM), open_window(a, b, MEDIUM) };
	struct buffer *sent = source(BYTES, MEDIUM, 1), *taken = sink(BYTES, MEDIUM);
	const uint64_t addrs[] = { (uintptr_t)windows[0].bytes, (uintptr_t)windows[1].bytes };
	const ucp_rkey_h rkeys[] = { windows[0].rkey, windows[1].rkey };
	const size_t lengths[] = { 8, MEDIUM - 8 };
	struct xucp_remote_sgl remote = { 7, addrs, lengths, rkeys };
	void *buffers[] = { sent->base, sent->base + 8 };
	struct xucp_local_sgl local = { XUCP_LOCAL_SGL_NEEDED, buffers, lengths };
	union {
		ucp_request_param_t old;
		char room[128];
	} param = { .old = { .op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE | XUCP_OP_FIELDS_REMOTE,
			     .datatype = XUCP_DATATYPE_SGL } };

	memcpy(param.room + offsetof(ucp_request_param_t, memh) + sizeof(ucp_mem_h),
	       &(struct xucp_remote_param){ XUCP_DATATYPE_SGL, &remote, 2 },
	       sizeof(struct xucp_remote_param));
	CHECK_OK(await_at(HERE, ucp_put_nbx(a->ep, &local, 2, -1, NULL, &param.old)));
	CHECK_OK(finish(start_flush(a->ep)));
	CHECK(!memcmp(windows[1].bytes, sent->base + 8, MEDIUM - 8));
	buffers[0] = taken->base;
	buffers[1] = taken->base + 8;
	CHECK_OK(await_at(HERE, ucp_get_nbx(a->ep, &local, 2, -1, NULL, &param.old)));
	CHECK(holds(taken, MEDIUM, 1));
	close_window(&windows[0]);
	close_window(&windows[1]);
}

TEST_ON(pair, the_newer_queries_answer)
{
	struct window one = open_window(a, b, PIECE), two = open_window(a, b, PIECE);
	struct xucp_datatype_attr size = { 7, 0, NULL, 3 };
	struct xucp_memh_pack_params export = { XUCP_MEMH_PACK_FIELD_FLAGS, XUCP_MEMH_PACK_EXPORT };
	struct xucp_lane lanes[2];
	struct xucp_ep_attr attr = { .field_mask = XUCP_EP_ATTR_TRANSPORTS,
				     .lanes = lanes,
				     .nr_lanes = ARRAY_SIZE(lanes),
				     .lane_size = sizeof(*lanes) };
	ucp_rkey_h again = unpack_key(a->ep, b, one.memh);
	size_t length;
	void *packed;
	int order;

	CHECK_OK(ucp_ep_query(a->ep, (ucp_ep_attr_t *)&attr));
	CHECK_EQ(1, attr.nr_lanes);
	CHECK(!strcmp(lanes[0].transport, required_env("XCOMM_TRANSPORTS")));
	CHECK_OK(NEWER(ucp_dt_query)(ucp_dt_make_contig(4), (void *)&size));
	CHECK_EQ(12, size.packed_size);
	CHECK_OK(NEWER(ucp_rkey_compare)(a->worker, one.rkey, again, NULL, &order));
	CHECK_EQ(0, order);
	CHECK_OK(NEWER(ucp_rkey_compare)(a->worker, one.rkey, two.rkey, NULL, &order));
	CHECK(order);
	CHECK_EQ(UCS_ERR_UNSUPPORTED,
		 NEWER(ucp_memh_pack)(one.memh, (void *)&export, &packed, &length));
	ucp_rkey_destroy(again);
	close_window(&one);
	close_window(&two);
}

/* Returns the first letter of each transport that the context lists. */
static const char *transports_with(const char *name, const char *value)
{
	static const char *const names[] = { " local/", " rdma/", " tcp/" };
	ucp_params_t params = { .field_mask = UCP_PARAM_FIELD_FEATURES,
				.features = UCP_FEATURE_TAG };
	char *letters = calloc(1, 4), *text;
	ucp_context_h context;
	ucp_config_t *config;
	size_t size;
	FILE *stream;

	name_case("UCX_%s=%s", name, value);
	CHECK_OK(ucp_config_read(NULL, NULL, &config));
	CHECK_OK(ucp_config_modify(config, name, value));
	if (ucp_init(&params, config, &context) == UCS_ERR_NO_DEVICE)
		return "none";
	stream = open_memstream(&text, &size);
	ucp_context_print_info(context, stream);
	fclose(stream);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strstr(text, names[i]))
			strncat(letters, names[i] + 1, 1);
	ucp_cleanup(context);
	return letters;
}

TEST(the_variables_choose_the_transports)
{
	char rdma_device[32];

	snprintf(rdma_device, sizeof(rdma_device), "%s0:1", required_env("XCOMM_TEST_RDMA"));
	CHECK_EQ(0, unsetenv("XCOMM_TRANSPORTS"));
	CHECK(!strcmp("t", transports_with("TLS", "tcp,self")));
	CHECK(!strcmp("l", transports_with("TLS", "self")));
	CHECK(!strcmp("lr", transports_with("TLS", "RC_x, sm ,cuda_copy ")));
	CHECK(!strcmp("lr", transports_with("TLS", "^tcp,ud")));
	CHECK(!strcmp("none", transports_with("TLS", "cuda")));
	CHECK(!strcmp("lr", transports_with("NET_DEVICES", rdma_device)));
	CHECK(!strcmp("lt", transports_with("NET_DEVICES", required_env("XCOMM_TEST_NETDEV"))));
	CHECK_EQ(0, setenv("XCOMM_TRANSPORTS", "tcp", 1));
	CHECK(!strcmp("t", transports_with("TLS", "sm")));
}

TEST_HARNESS_MAIN
