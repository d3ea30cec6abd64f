// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* xcomm perf: its options and its results. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "commands.h"
#include "format/json.h"
#include "options.h"
#include "perf/perf.h"
#include "report.h"

#define UNSET UINT64_MAX
#define MAX_ITERS 1000000000000
#define MAX_DEFAULT_WARMUP 10000
#define BYTES_PER_MB 1e6

struct perf_options {
	const char *listen;
	const char *client_option;
	uint64_t last_size;
	bool keep_open;
	bool no_direct;
	bool json;
};

static const struct option option_table[] = { { "listen", required_argument, NULL, 'l' },
					      { "keep-open", no_argument, NULL, 'k' },
					      { "test", required_argument, NULL, 't' },
					      { "size", required_argument, NULL, 's' },
					      { "iters", required_argument, NULL, 'i' },
					      { "warmup", required_argument, NULL, 'u' },
					      { "window", required_argument, NULL, 'n' },
					      { "wait", required_argument, NULL, 'w' },
					      { "scheme", required_argument, NULL, 'c' },
					      { "rndv-threshold", required_argument, NULL, 'r' },
					      { "zcopy-threshold", required_argument, NULL, 'z' },
					      { "lanes", required_argument, NULL, 'a' },
					      { "verify", no_argument, NULL, 'v' },
					      { "fresh", no_argument, NULL, 'f' },
					      { "no-batch", no_argument, NULL, 'b' },
					      { "no-direct", no_argument, NULL, 'd' },
					      { "json", no_argument, NULL, 'j' },
					      { OPEN_OPTION },
					      { KEY_FILE_OPTION },
					      { ENCRYPT_OPTION },
					      { HELP_OPTION },
					      {} };

static const char *const waits[] = { "poll", "sleep", NULL };
static const char *const schemes[] = {
	[XCOMM_SCHEME_AUTO] = "auto",
	[XCOMM_SCHEME_GET] = "get",
	[XCOMM_SCHEME_PUT] = "put",
	NULL,
};

static void perf_print_help(void)
{
	puts("Usage: xcomm perf --listen ADDRESS [--keep-open]\n"
	     "       xcomm perf ADDRESS [OPTION...]\n"
	     "\n"
	     "The first form serves one client. The client's options apply to both sides.\n"
	     "\n"
	     "  --keep-open              serve one client after another, until killed\n"
	     "  --test NAME              what to measure (tag_lat)");
	for (const struct perf_test *test = perf_tests; test->name; test++)
		printf("      %-21s%s\n", test->name, test->summary);
	printf("  --size BYTES             of a message, as 4096, 64k or 1MiB (8; 1M for flows)\n"
	       "  --size FROM..TO          each size in turn, doubling, with a line for each\n"
	       "  --iters N                round trips, or messages of a flow, to time (1000)\n"
	       "  --warmup N               more of them, before the clock starts (a tenth)\n"
	       "  --window N               operations that a flow keeps outstanding (64)\n"
	       "  --wait poll|sleep        how to wait for completions (poll)\n"
	       "  --scheme auto|get|put    who moves the bytes of a rendezvous (auto)\n"
	       "  --rndv-threshold BYTES   rendezvous from this size on, or never\n"
	       "  --zcopy-threshold BYTES  eager sends without a copy from this size on, or never\n"
	       "  --lanes N                RDMA ports to stripe over (2, if equal)\n"
	       "  --verify                 check every byte, in rounds, with the clock stopped\n"
	       "  --fresh                  give each message pages that none has used\n"
	       "  --no-batch               submit each operation by itself\n"
	       "  --no-direct              use the kernel for everything on this side, also on local\n"
	       "  --json                   print each result as one JSON object\n"
	       "\n"
	       "Latency is the time per message: half a round trip in a ping-pong, and a whole\n"
	       "one for a get or an atomic. Bandwidth and rate count until the receiver has\n"
	       "the data. A MB is 1,000,000 bytes.\n"
	       "\n%s",
	       LINK_HELP("never") ADDRESS_HELP);
}

static uint64_t perf_parse_threshold(const char *option, const char *text)
{
	uint64_t size;

	if (is_word(text, "never"))
		return XCOMM_NEVER;
	size = parse_size(option, text);
	return size ? size : XCOMM_ALWAYS;
}

static void perf_set_plan_option(struct perf_plan *plan, const struct option *option)
{
	char name[32];

	snprintf(name, sizeof(name), "--%s", option->name);
	switch (option->val) {
	case 'i':
		plan->iters = parse_count(name, optarg, 1, MAX_ITERS);
		break;
	case 'u':
		plan->warmup = parse_count(name, optarg, 0, MAX_ITERS);
		break;
	case 'n':
		plan->window = parse_count(name, optarg, 1, PERF_MAX_WINDOW);
		break;
	case 'w':
		plan->sleep = parse_choice(name, optarg, waits);
		break;
	case 'v':
		plan->verify = true;
		break;
	case 'f':
		plan->fresh = true;
		break;
	case 'b':
		plan->no_batch = true;
		break;
	case 'c':
		plan->scheme = parse_choice(name, optarg, schemes);
		break;
	case 'r':
		plan->rndv_threshold = perf_parse_threshold(name, optarg);
		break;
	case 'z':
		plan->zcopy_threshold = perf_parse_threshold(name, optarg);
		break;
	case 'a':
		plan->lanes = parse_count(name, optarg, 1, XCOMM_MAX_LANES);
		break;
	}
}

static void perf_parse_sizes(struct perf_plan *plan, struct perf_options *options, const char *text)
{
	const char *dots = strstr(text, ".."), *end = dots ?: strpbrk(text + !!*text, ":-");
	char first[64];

	if (!end) {
		plan->size = parse_size("--size", text);
		options->last_size = 0;
		return;
	}
	snprintf(first, sizeof(first), "%.*s", (int)(end - text), text);
	plan->size = parse_size("--size", first);
	options->last_size = parse_size("--size", end + (dots ? 2 : 1));
	if (options->last_size < MAX(plan->size, 1))
		die_usage("--size takes the smaller size first, as in 8..1M, not '%s'", text);
}

static void perf_set_option(struct perf_run *run, struct perf_options *options,
			    const struct option *option)
{
	if (link_take_option(&run->link, option))
		return;
	if (option->val == 'l') {
		options->listen = optarg;
		return;
	}
	if (option->val == 'd' || option->val == 'k') {
		*(option->val == 'd' ? &options->no_direct : &options->keep_open) = true;
		return;
	}
	options->client_option = option->name;
	if (option->val == 'j') {
		options->json = true;
	} else if (option->val == 's') {
		perf_parse_sizes(&run->plan, options, optarg);
	} else if (option->val == 't') {
		run->test = perf_find_test(optarg);
		if (!run->test)
			die_usage("unknown test '%s'", optarg);
	} else {
		perf_set_plan_option(&run->plan, option);
	}
}

/* The last size is measured even if doubling passes it. */
static bool perf_next_size(struct perf_plan *plan, const struct perf_options *options)
{
	if (plan->size >= options->last_size)
		return false;
	plan->size = MIN(2 * plan->size ?: 1, options->last_size);
	return true;
}

static void perf_read_options(struct perf_run *run, struct perf_options *options, int argc,
			      char **argv)
{
	struct perf_plan *plan = &run->plan;
	const struct option *option;
	uint64_t first_size;

	run->test = &perf_tests[0];
	*plan = (struct perf_plan){ .size = UNSET, .iters = 1000, .warmup = UNSET, .window = 64 };
	while ((option = next_option(argc, argv, option_table, perf_print_help)))
		perf_set_option(run, options, option);
	if (options->listen && options->client_option)
		die_usage("give --%s to the client, not with --listen", options->client_option);
	if (options->keep_open && !options->listen)
		die_usage("--keep-open goes with --listen");

	if (plan->size == UNSET)
		plan->size = run->test->default_size;
	first_size = plan->size;
	do {
		if (perf_check_size(run))
			die_usage("%s needs %s", run->test->name, perf_check_size(run));
	} while (perf_next_size(plan, options));
	plan->size = first_size;
	if (plan->fresh && run->test->perf_op->access)
		die_usage("%s uses registered memory, so it cannot be --fresh", run->test->name);
	if (plan->warmup == UNSET) {
		plan->warmup = (plan->iters + 9) / 10;
		if (plan->warmup > MAX_DEFAULT_WARMUP)
			plan->warmup = MAX_DEFAULT_WARMUP;
	}
}

static double perf_mb_per_s(const struct perf_run *run, const struct summary *summary)
{
	return summary->messages_per_s * run->plan.size / BYTES_PER_MB;
}

static void perf_print_json(const struct perf_run *run, const struct summary *summary)
{
	struct json_object *result = json_new_object();

	json_add(result, "test", json_object_new_string(run->test->name));
	json_add(result, "transport", json_object_new_string(run->link.transport));
	json_add(result, "size", json_object_new_uint64(run->plan.size));
	json_add(result, "iters", json_object_new_uint64(run->plan.iters));
	json_add(result, "wait", json_object_new_string(waits[run->plan.sleep]));
	json_add(result, "verified", json_object_new_boolean(run->plan.verify));
	json_add_decimal(result, "latency_us", summary->median_us);
	json_add_decimal(result, "p99_us", summary->p99_us);
	json_add_decimal(result, "mb_per_s", perf_mb_per_s(run, summary));
	json_add_decimal(result, "messages_per_s", summary->messages_per_s);
	json_print(result);
	json_object_put(result);
}

static void perf_print_text(const struct perf_run *run, const struct summary *summary)
{
	printf("%s over %s: %" PRIu64 " bytes, %" PRIu64 " iterations, --wait %s%s\n",
	       run->test->name, run->link.transport, run->plan.size, run->plan.iters,
	       waits[run->plan.sleep], run->plan.verify ? ", data verified" : "");
	printf("  median latency  %12.2f us\n", summary->median_us);
	printf("  99th percentile %12.2f us\n", summary->p99_us);
	printf("  bandwidth       %12.2f MB/s (10^6 bytes)\n", perf_mb_per_s(run, summary));
	printf("  rate            %12.2f messages/s\n", summary->messages_per_s);
}

static void perf_print_row(const struct perf_run *run, const struct summary *summary, bool is_first)
{
	if (is_first)
		printf("%s over %s: %" PRIu64
		       " iterations, --wait %s%s\n%12s %12s %12s %12s %12s\n",
		       run->test->name, run->link.transport, run->plan.iters,
		       waits[run->plan.sleep], run->plan.verify ? ", data verified" : "", "bytes",
		       "median us", "99th us", "MB/s", "messages/s");
	printf("%12" PRIu64 " %12.2f %12.2f %12.2f %12.0f\n", run->plan.size, summary->median_us,
	       summary->p99_us, perf_mb_per_s(run, summary), summary->messages_per_s);
}

static void perf_measure_each_size(struct perf_run *run, const struct perf_options *options)
{
	uint64_t first_size = run->plan.size;

	do {
		struct summary summary;

		run->plan.has_sequel = run->plan.size < options->last_size;
		perf_run_client(run);
		summary = samples_summarise(&run->samples);
		if (options->json)
			perf_print_json(run, &summary);
		else if (options->last_size)
			perf_print_row(run, &summary, run->plan.size == first_size);
		else
			perf_print_text(run, &summary);
		flush_output();
	} while (perf_next_size(&run->plan, options));
}

void perf_main(int argc, char **argv)
{
	static const char *const address[] = { "ADDRESS", NULL };
	static const char *const nothing[] = { NULL };
	static struct perf_run run;
	struct perf_options options = {};
	uint32_t worker_flags;

	perf_read_options(&run, &options, argc, argv);
	worker_flags = options.no_direct ? 0 : XCOMM_WORKER_DIRECT;
	if (options.listen) {
		take_operands(argc, argv, nothing);
		link_init(&run.link, options.listen, 0);
		run.link.worker_flags = worker_flags;
		perf_run_server(&run, options.keep_open);
		return;
	}
	link_init(&run.link, take_operands(argc, argv, address)[0], 0);
	run.link.worker_flags = worker_flags;
	perf_measure_each_size(&run, &options);
}
