// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every bad ioctl gives its documented errno, and one that fails leaves nothing behind. */
#include <fcntl.h>
#include <sys/resource.h>

#include "support/fixture.h"
#include "support/raw.h"

#define MAX_SIZE 4096
#define UNKNOWN_FLAG (1U << 23)

FIXTURE(ioctls)
{
	struct raw raw;
};

FIXTURE_SETUP(ioctls)
{
	raw_open(&self->raw, NULL);
}

FIXTURE_TEARDOWN(ioctls)
{
	if (!__test_passed(_metadata))
		print_case();
	raw_close(&self->raw);
	await_nothing_left();
}

static const struct command {
	unsigned long number;
	uint32_t size;
	bool on_context;
	bool has_flags; /* straight after the size */
} commands[] = {
	{ XCOMM_IOC_WORKER_CREATE, sizeof(struct xcomm_ioc_worker), true, true },
	{ XCOMM_IOC_ROUTE, sizeof(struct xcomm_ioc_route), true, true },
	{ XCOMM_IOC_REGION_CREATE, sizeof(struct xcomm_ioc_region), true, true },
	{ XCOMM_IOC_REGION_DESTROY, sizeof(struct xcomm_ioc_handle), true, true },
	{ XCOMM_IOC_MEMORY_DOMAIN, sizeof(struct xcomm_ioc_domain), true, true },
	{ XCOMM_IOC_ENTER, sizeof(struct xcomm_ioc_enter), false, true },
	{ XCOMM_IOC_LISTEN, sizeof(struct xcomm_ioc_open), false, true },
	{ XCOMM_IOC_CONNECT, sizeof(struct xcomm_ioc_open), false, true },
	{ XCOMM_IOC_ACCEPT, sizeof(struct xcomm_ioc_accept), false, true },
	{ XCOMM_IOC_REJECT, sizeof(struct xcomm_ioc_handle), false, true },
	{ XCOMM_IOC_LISTENER_CLOSE, sizeof(struct xcomm_ioc_handle), false, true },
	{ XCOMM_IOC_EP_SET_VALUE, sizeof(struct xcomm_ioc_handle), false, true },
	{ XCOMM_IOC_QUERY, sizeof(struct xcomm_ioc_handle), false, true },
	{ XCOMM_IOC_AM_SET_HANDLER, sizeof(struct xcomm_ioc_handle), false, true },
	{ XCOMM_IOC_AM_REMOVE_HANDLER, sizeof(struct xcomm_ioc_handle), false, true },
	{ XCOMM_IOC_ADDRESS, sizeof(struct xcomm_ioc_address), false, false },
	{ XCOMM_IOC_CONNECT_WORKER, sizeof(struct xcomm_ioc_address), false, false },
	{ XCOMM_IOC_MAP_REGION, sizeof(struct xcomm_ioc_map), false, true },
	{ XCOMM_IOC_MAP_FIFOS, sizeof(struct xcomm_ioc_map), false, true },
	{},
};

static uint32_t oldest_size(const struct command *command)
{
	if (command->number == XCOMM_IOC_REGION_CREATE)
		return offsetof(struct xcomm_ioc_region, flags);
	return command->size;
}

/* A struct that is all zero but for its size and flags, followed by more zeros. */
static uint32_t *sized(uint32_t size, uint32_t flags)
{
	uint32_t *words = calloc(2, MAX_SIZE);

	words[0] = size;
	words[1] = flags;
	return words;
}

/* One from a later version, which uses a field that this module does not know. */
static uint32_t *from_the_future(uint32_t known_size)
{
	uint32_t *words = sized(known_size + 8, 0);

	words[known_size / sizeof(*words) + 1] = 1;
	return words;
}

static int issue(const struct raw *raw, const struct command *command, void *arg)
{
	name_case("command %#lx", command->number);
	return call(command->on_context ? raw->context : raw->worker, command->number, arg);
}

static struct xcomm_ioc_open *listen_arg(const void *attr)
{
	struct xcomm_ioc_open *arg = malloc(sizeof(*arg));

	*arg = *IOC(open, .flags = XCOMM_LISTEN_ACCEPT, .attr = (uintptr_t)attr,
		    .addr = test_address(0).reported);
	return arg;
}

static int create_worker(const struct raw *raw, const void *attr)
{
	int fd = call(raw->context, XCOMM_IOC_WORKER_CREATE, IOC(worker, .attr = (uintptr_t)attr));

	return fd < 0 ? fd : close(fd);
}

static int listen_with(const struct raw *raw, const void *attr)
{
	return call(raw->worker, XCOMM_IOC_LISTEN, listen_arg(attr));
}

TEST_F(ioctls, unknown_command_gives_enotty)
{
	const struct raw *raw = &self->raw;

	EXPECT_EQ(-ENOTTY, call(raw->context, _IO(XCOMM_IOC_TYPE, 0xff), NULL));
	EXPECT_EQ(-ENOTTY, call(raw->worker, _IO(XCOMM_IOC_TYPE, 0xff), NULL));
	EXPECT_EQ(-ENOTTY, call(raw->worker, _IO(XCOMM_IOC_TYPE + 1, 0x11), NULL));
	EXPECT_EQ(-ENOTTY, call(raw->worker, _IOW(XCOMM_IOC_TYPE, 0x11, int), NULL));
	for (const struct command *command = commands; command->size; command++)
		EXPECT_EQ(-ENOTTY, call(command->on_context ? raw->worker : raw->context,
					command->number, sized(command->size, 0)));
}

TEST_F(ioctls, every_argument_is_checked_for_size_flags_and_access)
{
	const struct raw *raw = &self->raw;
	char *edge = map_pages(2 * PAGE, PROT_READ | PROT_WRITE) + PAGE;

	ASSERT_EQ(0, mprotect(edge, PAGE, PROT_NONE));
	for (const struct command *command = commands; command->size; command++) {
		ASSERT_EQ(-EFAULT, issue(raw, command, NULL));
		ASSERT_EQ(-EFAULT, issue(raw, command, memcpy(edge - 8, &command->size, 4)));
		ASSERT_EQ(-EINVAL, issue(raw, command, sized(0, 0)));
		ASSERT_EQ(-EINVAL, issue(raw, command, sized(oldest_size(command) - 1, 0)));
		ASSERT_EQ(-E2BIG, issue(raw, command, sized(MAX_SIZE + 1, 0)));
		ASSERT_EQ(-E2BIG, issue(raw, command, from_the_future(command->size)));
		if (command->has_flags)
			ASSERT_EQ(-EOPNOTSUPP,
				  issue(raw, command, sized(command->size, UNKNOWN_FLAG)));
	}
}

TEST_F(ioctls, longer_struct_works_if_its_tail_is_zero)
{
	EXPECT_EQ(0, call(self->raw.worker, XCOMM_IOC_ENTER, sized(MAX_SIZE, XCOMM_ENTER_POLL)));
	EXPECT_EQ(0, create_worker(&self->raw, sized(MAX_SIZE, 0)));
	EXPECT_EQ(0, listen_with(&self->raw, sized(MAX_SIZE, 0)));
}

TEST_F(ioctls, context_is_initialised_first_and_once)
{
	struct xcomm_context_attr attr = { .size = sizeof(attr), .transports = { 200 } };
	int fd = open(XCOMM_DEVICE_PATH, O_RDWR);

	EXPECT_EQ(-EINVAL, call(fd, XCOMM_IOC_WORKER_CREATE, IOC(worker)));
	EXPECT_EQ(-EFAULT, call(fd, XCOMM_IOC_CONTEXT_INIT, (void *)8));
	EXPECT_EQ(-EINVAL, call(fd, XCOMM_IOC_CONTEXT_INIT, sized(4, 0)));
	EXPECT_EQ(-E2BIG, call(fd, XCOMM_IOC_CONTEXT_INIT, from_the_future(sizeof(attr))));
	EXPECT_EQ(-EOPNOTSUPP, call(fd, XCOMM_IOC_CONTEXT_INIT, sized(sizeof(attr), UNKNOWN_FLAG)));
	EXPECT_EQ(-EPROTONOSUPPORT, call(fd, XCOMM_IOC_CONTEXT_INIT, &attr));

	EXPECT_EQ(0, call(fd, XCOMM_IOC_CONTEXT_INIT, sized(sizeof(attr), 0)));
	EXPECT_EQ(-EBUSY, call(fd, XCOMM_IOC_CONTEXT_INIT, sized(sizeof(attr), 0)));
	close(fd);
}

TEST_F(ioctls, worker_attributes_are_checked)
{
	const struct raw *raw = &self->raw;

	EXPECT_EQ(-EFAULT, create_worker(raw, map_pages(PAGE, PROT_NONE)));
	EXPECT_EQ(-EINVAL, create_worker(raw, sized(4, 0)));
	EXPECT_EQ(-E2BIG, create_worker(raw, from_the_future(sizeof(struct xcomm_worker_attr))));
	EXPECT_EQ(-EOPNOTSUPP, create_worker(raw, WORKER_ATTR(.flags = UNKNOWN_FLAG)));
	EXPECT_EQ(-EINVAL, create_worker(raw, WORKER_ATTR(.am_arena_size = 1)));
	EXPECT_EQ(-E2BIG, create_worker(raw, WORKER_ATTR(.sq_entries = 32769)));
	EXPECT_EQ(-E2BIG, create_worker(raw, WORKER_ATTR(.cq_entries = 65537)));
	EXPECT_EQ(-EINVAL, create_worker(raw, WORKER_ATTR(.max_requests = 262145)));
	EXPECT_EQ(-EINVAL, create_worker(raw, WORKER_ATTR(.max_endpoints = 262145)));
	EXPECT_EQ(-EINVAL, create_worker(raw, WORKER_ATTR(.max_handshakes = 1025)));
	EXPECT_EQ(-EINVAL, create_worker(raw, WORKER_ATTR(.peer_memory = 512 * MIB + 1)));
}

TEST_F(ioctls, endpoint_attributes_are_checked)
{
	const struct raw *raw = &self->raw;

	EXPECT_EQ(-EFAULT, listen_with(raw, map_pages(PAGE, PROT_NONE)));
	EXPECT_EQ(-EINVAL, listen_with(raw, sized(4, 0)));
	EXPECT_EQ(-E2BIG, listen_with(raw, from_the_future(sizeof(struct xcomm_ep_attr))));
	EXPECT_EQ(-EOPNOTSUPP, listen_with(raw, EP_ATTR(.flags = UNKNOWN_FLAG)));
	EXPECT_EQ(-EINVAL, listen_with(raw, EP_ATTR(.__reserved[4] = 1)));
	EXPECT_EQ(-EOPNOTSUPP, listen_with(raw, EP_ATTR(.scheme = XCOMM_SCHEME_PUT + 1)));
	EXPECT_EQ(-EINVAL, listen_with(raw, EP_ATTR(.max_lanes = XCOMM_MAX_LANES + 1)));
	EXPECT_EQ(-EPROTONOSUPPORT, listen_with(raw, EP_ATTR(.transports = { 200 })));
}

TEST_F(ioctls, contradictory_or_missing_parameters_give_einval)
{
	struct xcomm_ioc_open *arg = listen_arg(NULL);
	int worker = self->raw.worker;

	arg->flags = 0;
	EXPECT_EQ(-EINVAL, call(worker, XCOMM_IOC_LISTEN, arg));
	/* The port is zero. */
	EXPECT_EQ(-EINVAL, call(worker, XCOMM_IOC_CONNECT, arg));
	arg->flags = XCOMM_LISTEN_ACCEPT | XCOMM_LISTEN_ASK;
	EXPECT_EQ(-EINVAL, call(worker, XCOMM_IOC_LISTEN, arg));

	arg->addr.ss_family = AF_UNIX;
	arg->flags = XCOMM_LISTEN_ASK;
	EXPECT_EQ(-EAFNOSUPPORT, call(worker, XCOMM_IOC_LISTEN, arg));
	arg->flags = 0;
	EXPECT_EQ(-EAFNOSUPPORT, call(worker, XCOMM_IOC_CONNECT, arg));
}

static int on_handle(int worker, unsigned long command, xcomm_handle handle)
{
	struct xcomm_info info = { .size = sizeof(info) };

	return call(worker, command,
		    IOC(handle, .handle = handle,
			.arg = command == XCOMM_IOC_QUERY ? (uintptr_t)&info : 0));
}

TEST_F(ioctls, handle_that_is_closed_foreign_or_of_another_type_gives_ebadf)
{
	struct xcomm_ioc_open *first = listen_arg(NULL), *second = listen_arg(NULL);
	int worker = self->raw.worker;
	struct raw other;

	ASSERT_EQ(0, call(worker, XCOMM_IOC_LISTEN, first));
	EXPECT_EQ(-EBADF, on_handle(worker, XCOMM_IOC_QUERY, 0));
	EXPECT_EQ(-EBADF, on_handle(worker, XCOMM_IOC_QUERY, ~first->out_handle));
	EXPECT_EQ(-EBADF, on_handle(worker, XCOMM_IOC_REJECT, first->out_handle));
	EXPECT_EQ(-EBADF, on_handle(worker, XCOMM_IOC_EP_SET_VALUE, first->out_handle));
	EXPECT_EQ(-EBADF,
		  call(worker, XCOMM_IOC_ACCEPT, IOC(accept, .request = first->out_handle)));

	raw_open(&other, NULL);
	EXPECT_EQ(-EBADF, on_handle(other.worker, XCOMM_IOC_LISTENER_CLOSE, first->out_handle));
	raw_close(&other);

	ASSERT_EQ(0, on_handle(worker, XCOMM_IOC_LISTENER_CLOSE, first->out_handle));
	ASSERT_EQ(0, call(worker, XCOMM_IOC_LISTEN, second));
	EXPECT_NE(first->out_handle, second->out_handle);
	EXPECT_EQ(-EBADF, on_handle(worker, XCOMM_IOC_LISTENER_CLOSE, first->out_handle));
	EXPECT_EQ(-EBADF, on_handle(worker, XCOMM_IOC_QUERY, first->out_handle));
}

static void *read_only_copy(const void *arg, size_t size)
{
	char *page = memcpy(map_pages(PAGE, PROT_READ | PROT_WRITE), arg, size);

	CHECK_EQ(0, mprotect(page, PAGE, PROT_READ));
	return page;
}

static int lowest_free_descriptor(void)
{
	int fd = dup(STDERR_FILENO);

	close(fd);
	return fd;
}

TEST_F(ioctls, call_that_cannot_return_its_result_undoes_its_work)
{
	struct xcomm_ioc_open *arg =
		IOC(open, .flags = XCOMM_LISTEN_ASK, .addr = test_address(7000).reported);
	const struct raw *raw = &self->raw;
	int free_fd = lowest_free_descriptor();
	struct rlimit limit;

	EXPECT_EQ(-EFAULT, call(raw->worker, XCOMM_IOC_LISTEN, read_only_copy(arg, sizeof(*arg))));
	EXPECT_EQ(0, call(raw->worker, XCOMM_IOC_LISTEN, arg));
	arg->flags = 0;
	EXPECT_EQ(-EFAULT, call(raw->worker, XCOMM_IOC_CONNECT, read_only_copy(arg, sizeof(*arg))));

	EXPECT_EQ(-EFAULT, call(raw->context, XCOMM_IOC_WORKER_CREATE,
				read_only_copy(IOC(worker), sizeof(struct xcomm_ioc_worker))));
	EXPECT_EQ(free_fd, lowest_free_descriptor());

	ASSERT_EQ(0, getrlimit(RLIMIT_NOFILE, &limit));
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &(struct rlimit){ free_fd, limit.rlim_max }));
	EXPECT_EQ(-EMFILE, create_worker(raw, NULL));
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &limit));

	WAIT_UNTIL(usage(XCOMM_A_USAGE_WORKERS) == 1 && usage(XCOMM_A_USAGE_ENDPOINTS) == 0);
}

static void call_inherited_descriptors(const struct job *job)
{
	const struct raw *raw = job->extra;

	for (const struct command *command = commands; command->size; command++)
		CHECK_EQ(-EPERM, issue(raw, command, sized(command->size, 0)));
	CHECK_EQ(-EPERM, call(raw->worker, XCOMM_IOC_WAKE, NULL));
	CHECK_EQ(-EPERM, call(raw->worker, XCOMM_IOC_SHUTDOWN, NULL));
	/* The rings are not inherited, and cannot be mapped again. */
	CHECK_EQ(-1, msync(raw->rings, PAGE, MS_ASYNC));
	CHECK(mmap(NULL, raw->layout.out_map_size, PROT_READ, MAP_SHARED, raw->worker, 0) ==
	      MAP_FAILED);
}

TEST_F(ioctls, call_from_another_address_space_gives_eperm)
{
	EXPECT_EQ(0, await_exit(spawn(call_inherited_descriptors, .extra = &self->raw)));
	EXPECT_EQ(FD_CLOEXEC, fcntl(self->raw.worker, F_GETFD));
	EXPECT_EQ(0, listen_with(&self->raw, NULL));
}

TEST_F(ioctls, call_on_a_worker_that_has_shut_down_gives_eshutdown)
{
	struct raw *raw = &self->raw;

	ASSERT_EQ(0, call(raw->worker, XCOMM_IOC_SHUTDOWN, NULL));
	EXPECT_EQ(-ESHUTDOWN, raw_submit(raw));
	EXPECT_EQ(-ESHUTDOWN, listen_with(raw, NULL));
	EXPECT_EQ(-ESHUTDOWN, call(raw->worker, XCOMM_IOC_ADDRESS, IOC(address)));
	EXPECT_EQ(-ESHUTDOWN, call(raw->worker, XCOMM_IOC_CONNECT,
				   IOC(open, .addr = test_address(7000).reported)));
}

TEST_F(ioctls, regions_domains_and_handlers_are_checked)
{
	struct xcomm_ioc_region *region = IOC(region, .addr = (uintptr_t)sized(0, 0), .length = 8);
	struct xcomm_ioc_region *unwritable = (void *)map_pages(PAGE, PROT_READ | PROT_WRITE);
	int context = self->raw.context, worker = self->raw.worker;

	EXPECT_EQ(-EOPNOTSUPP, call(context, XCOMM_IOC_REGION_CREATE, IOC(region, .flags = 1)));
	EXPECT_EQ(-EINVAL, call(context, XCOMM_IOC_REGION_CREATE, IOC(region, .__reserved = 1)));
	EXPECT_EQ(-EINVAL,
		  call(context, XCOMM_IOC_REGION_CREATE,
		       IOC(region, .type = XCOMM_MEMORY_DMABUF, .flags = XCOMM_REGION_ON_DEMAND)));
	/* As the first release's library does. */
	region->size = offsetof(struct xcomm_ioc_region, flags);
	*unwritable = *region;
	ASSERT_EQ(0, mprotect(unwritable, PAGE, PROT_READ));
	EXPECT_EQ(-EFAULT, call(context, XCOMM_IOC_REGION_CREATE, unwritable));
	WAIT_UNTIL(usage(XCOMM_A_USAGE_REGIONS) == 0);
	ASSERT_EQ(0, call(context, XCOMM_IOC_REGION_CREATE, region));
	EXPECT_EQ(-EINVAL, call(context, XCOMM_IOC_REGION_DESTROY,
				IOC(handle, .handle = region->out_handle, .arg = 1)));
	EXPECT_EQ(-EBADF, call(context, XCOMM_IOC_REGION_DESTROY, IOC(handle)));
	EXPECT_EQ(-EBADF, call(context, XCOMM_IOC_REGION_DESTROY,
			       IOC(handle, .handle = region->out_handle + 1)));

	EXPECT_EQ(-EFAULT, call(context, XCOMM_IOC_MEMORY_DOMAIN, IOC(domain, .domain = 8)));
	EXPECT_EQ(-EINVAL, call(context, XCOMM_IOC_MEMORY_DOMAIN,
				IOC(domain, .domain = (uintptr_t)sized(4, 0))));
	EXPECT_EQ(-EINVAL, call(context, XCOMM_IOC_MEMORY_DOMAIN,
				IOC(domain, .fd = 1, .domain = (uintptr_t)sized(MAX_SIZE, 0))));
	EXPECT_EQ(-ENOENT,
		  call(context, XCOMM_IOC_MEMORY_DOMAIN,
		       IOC(domain, .index = ~0U, .domain = (uintptr_t)sized(MAX_SIZE, 0))));

	for (int i = 0; i < 2; i++) {
		struct xcomm_ioc_handle *id =
			IOC(handle, .handle = i ? 1ULL << 32 : XCOMM_MAX_AM_ID + 1);

		EXPECT_EQ(-EINVAL, call(worker, XCOMM_IOC_AM_SET_HANDLER, id));
		EXPECT_EQ(-EINVAL, call(worker, XCOMM_IOC_AM_REMOVE_HANDLER, id));
	}
}

TEST_HARNESS_MAIN
