// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Versions, configuration, and what contexts, workers and endpoints say of themselves. */
#include "support/fixture.h"

static char *text;

/* Once it is closed, @text has what was written to it. */
static FILE *capture(void)
{
	static size_t size;

	return open_memstream(&text, &size);
}

TEST_ON(nodes, the_version_is_the_same_as_numbers_and_as_text)
{
	unsigned int major, minor, release;
	char numbers[40];

	ucp_get_version(&major, &minor, &release);
	snprintf(numbers, sizeof(numbers), "%u.%u.%u", major, minor, release);
	CHECK(major == 1 && minor >= UCP_API_MINOR);
	CHECK(!strcmp(numbers, ucp_get_version_string()));
}

TEST_ON(nodes, a_context_needs_only_its_features_and_serves_an_older_program)
{
	ucp_params_t params;
	ucp_context_h context;

	fill_pattern(&params, sizeof(params), 1);
	params.field_mask = UCP_PARAM_FIELD_FEATURES;
	params.features = UCP_FEATURE_TAG;
	CHECK_OK(ucp_init_version(1, 5, &params, NULL, &context));
	ucp_cleanup(context);
}

TEST_ON(nodes, a_configuration_takes_the_environment_a_prefix_and_changes)
{
	ucp_config_t *config;
	FILE *stream;

	setenv("UCX_RNDV_THRESH", "1111", 1);
	setenv("UCX_MAX_RNDV_RAILS", "3", 1);
	setenv("TRIAL_UCX_MAX_RNDV_RAILS", "1", 1);
	CHECK_OK(ucp_config_read("TRIAL", NULL, &config));
	stream = capture();
	ucp_config_print(config, stream, "title", UCS_CONFIG_PRINT_CONFIG);
	fclose(stream);
	CHECK(strstr(text, "UCX_RNDV_THRESH=") && strstr(text, "1111"));
	CHECK(strstr(text, "UCX_MAX_RNDV_RAILS=1\n") || strstr(text, "UCX_MAX_RNDV_LANES=1\n"));
	CHECK_OK(ucp_config_modify(config, "RNDV_THRESH", "2222"));
	CHECK_OK(ucp_config_modify(config, "TLS", "tcp"));
	stream = capture();
	ucp_config_print(config, stream, "title", UCS_CONFIG_PRINT_CONFIG);
	fclose(stream);
	CHECK(strstr(text, "2222") && !strstr(text, "1111") && strstr(text, "UCX_TLS=tcp\n"));
	CHECK(UCS_STATUS_IS_ERR(ucp_config_modify(config, "RNDV_THRESH", "much")));
	ucp_config_release(config);
}

TEST_ON(nodes, each_object_keeps_its_name)
{
	ucp_context_attr_t context = { .field_mask = UCP_ATTR_FIELD_NAME |
						     UCP_ATTR_FIELD_MEMORY_TYPES };
	ucp_worker_attr_t worker = { .field_mask = UCP_WORKER_ATTR_FIELD_NAME };
	ucp_ep_attr_t ep = { .field_mask = UCP_EP_ATTR_FIELD_NAME };

	a->context_params = (ucp_params_t){ UCP_PARAM_FIELD_NAME, .name = "a context" };
	a->worker_params =
		(ucp_worker_params_t){ UCP_WORKER_PARAM_FIELD_NAME,
				       .name = "a worker whose name is longer than any may be" };
	open_pair(a, b);
	CHECK_OK(ucp_context_query(a->context, &context));
	CHECK(!strcmp("a context", context.name));
	CHECK(context.memory_types & 1 << UCS_MEMORY_TYPE_HOST);
	CHECK_OK(ucp_worker_query(a->worker, &worker));
	CHECK(!strcmp("a worker whose name is longer t", worker.name));
	CHECK_OK(ucp_worker_query(b->worker, &worker));
	CHECK_OK(ucp_ep_query(a->ep, &ep));
	CHECK(worker.name[0] && ep.name[0]);
}

TEST_ON(apart, a_query_writes_only_the_fields_asked_for)
{
	ucp_worker_attr_t attr;

	fill_blank(&attr, sizeof(attr));
	attr.field_mask = UCP_WORKER_ATTR_FIELD_THREAD_MODE;
	CHECK_OK(ucp_worker_query(a->worker, &attr));
	CHECK_EQ(UCS_THREAD_MODE_SINGLE, attr.thread_mode);
	CHECK(is_blank(&attr.address_flags,
		       sizeof(attr) - offsetof(ucp_worker_attr_t, address_flags)));
}

static uint64_t uid_of(const struct node *node)
{
	ucp_worker_address_attr_t uid = { .field_mask = UCP_WORKER_ADDRESS_ATTR_FIELD_UID };
	ucp_worker_attr_t attr = { .field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS };

	CHECK_OK(ucp_worker_query(node->worker, &attr));
	CHECK_OK(ucp_worker_address_query(attr.address, &uid));
	ucp_worker_release_address(node->worker, attr.address);
	return uid.worker_uid;
}

TEST_ON(apart, an_address_tells_its_worker_from_others)
{
	uint64_t uid = uid_of(a);

	CHECK(uid == uid_of(a) && uid != uid_of(b));
}

TEST_ON(apart, an_address_for_other_hosts_works_on_this_one_too)
{
	ucp_worker_attr_t attr = {
		UCP_WORKER_ATTR_FIELD_ADDRESS | UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS,
		.address_flags = UCP_WORKER_ADDRESS_FLAG_NET_ONLY,
	};
	ucp_ep_params_t params = { .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS };

	CHECK_OK(ucp_worker_query(b->worker, &attr));
	params.address = attr.address;
	CHECK_OK(ucp_ep_create(a->worker, &params, &a->ep));
	ucp_worker_release_address(b->worker, attr.address);
	check_tagged(a, BYTES, b, BYTES, TINY, 0);
}

/* Open MPI chooses by these lines. */
TEST_ON(pair, the_descriptions_list_the_resources)
{
	char transport[32], device[32];
	const char *line;
	FILE *stream;
	int count;

	settle(a, b);
	stream = capture();
	ucp_context_print_info(a->context, stream);
	fclose(stream);
	line = strstr(text, "resource 0");
	CHECK(line);
	count = sscanf(line, "resource 0 : md %*d dev %*d flags -- %31[a-z_0-9]/%31s", transport,
		       device);
	CHECK_EQ(2, count);
	stream = capture();
	ucp_worker_print_info(a->worker, stream);
	fclose(stream);
	CHECK(text[0] == '#');
	stream = capture();
	ucp_ep_print_info(a->ep, stream);
	fclose(stream);
	CHECK(text[0] == '#');
}

TEST_ON(pair, a_longer_message_is_estimated_to_take_longer)
{
	ucp_ep_evaluate_perf_attr_t attr = { .field_mask = UCP_EP_PERF_ATTR_FIELD_ESTIMATED_TIME };
	ucp_ep_evaluate_perf_param_t param = { UCP_EP_PERF_PARAM_FIELD_MESSAGE_SIZE, 8 };
	double shorter;

	settle(a, b);
	CHECK_OK(ucp_ep_evaluate_perf(a->ep, &param, &attr));
	shorter = attr.estimated_time;
	param.message_size = 16 * MIB;
	CHECK_OK(ucp_ep_evaluate_perf(a->ep, &param, &attr));
	CHECK(shorter > 0 && attr.estimated_time > shorter);
}

TEST_HARNESS_MAIN
