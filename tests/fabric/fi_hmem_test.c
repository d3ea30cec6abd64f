// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Device memory through the provider, with the test exporter and a mock of each GPU runtime. */
#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "../../lib/libfabric/version.h"
#include "device.h"
#include "nodes.h"

static bool is_offered(struct fi_info *hints)
{
	struct fi_info *info;

	return !fi_getinfo(API, NULL, NULL, 0, hints, &info) && (info->caps & FI_HMEM) &&
	       (info->domain_attr->mr_mode & FI_MR_HMEM);
}

static void check_messages(struct node *a, struct memory *from, struct node *b, struct memory *to)
{
	const size_t sizes[] = { 0, 1, 3000, SIZE - 5 };

	fill_blank(to->view, SIZE);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t size = sizes[i];

		name_case("%zu bytes", size);
		fill_pattern(from->view + 3, size, i);
		CHECK_EQ(0, fi_trecv(b->ep, to->addr + 5, SIZE - 5, to->desc, b->peer, 1, 0, to));
		CHECK_EQ(0, fi_tsend(a->ep, from->addr + 3, size, from->desc, a->peer, 1, from));
		CHECK_EQ(size, expect(b->rx, to, 0).len);
		expect(a->tx, from, 0);
		check_arrival(to, 5, size, i);

		CHECK_EQ(0, fi_send(a->ep, from->addr + 3, size, from->desc, a->peer, from));
		CHECK_EQ(0, fi_recv(b->ep, to->addr, size, to->desc, b->peer, to));
		CHECK_EQ(size, expect(b->rx, to, 0).len);
		expect(a->tx, from, 0);
		check_arrival(to, 0, size, i);
	}
}

static void check_accesses(struct node *a, struct memory *local, struct memory *remote)
{
	uint64_t key = fi_mr_key(remote->mr);

	fill_pattern(local->view, SIZE - 9, 7);
	CHECK_EQ(0, fi_write(a->ep, local->addr, SIZE - 9, local->desc, a->peer, 9, key, local));
	expect(a->tx, local, 0);
	fill_blank(local->view, SIZE);
	CHECK_EQ(0, fi_read(a->ep, local->addr + 2, SIZE - 9, local->desc, a->peer, 9, key, local));
	expect(a->tx, local, 0);
	check_arrival(remote, 9, SIZE - 9, 7);
	check_arrival(local, 2, SIZE - 9, 7);
}

static int count_descriptors(void)
{
	struct dirent **names;

	return scandir("/proc/self/fd", &names, NULL, NULL);
}

FIXTURE(gpu)
{
	struct node a, b;
	struct memory from, to; /* of a, and of b */
};

FIXTURE_VARIANT(gpu)
{
	const char *transport, *soname;
	enum fi_hmem_iface iface;
	enum exporter_kind kind;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(gpu, local) { "local", CUDA, FI_HMEM_CUDA, EXPORTER_NVIDIA_580 };
FIXTURE_VARIANT_ADD(gpu, rdma) { "rdma", ROCR, FI_HMEM_ROCR, EXPORTER_IO_MEMORY };
FIXTURE_VARIANT_ADD(gpu, tcp) { "tcp", ZE, FI_HMEM_ZE, EXPORTER_ORDINARY };
/* clang-format on */

/* MPICH asks for no other access, whatever it does with the memory. */
FIXTURE_SETUP(gpu)
{
	if (needs_adapter(variant->kind))
		add_adapter();
	open_hmem_pair(&self->a, &self->b, variant->transport);
	load_runtime(variant->soname);
	self->from = registered(&self->a, variant->iface, allocate(variant->kind), REMOTE);
	self->to = registered(&self->b, variant->iface, allocate(variant->kind), REMOTE);
}

FIXTURE_TEARDOWN_PARENT(gpu)
{
	if (needs_adapter(variant->kind))
		run("ip link del xc7");
	await_nothing_left();
	WAIT_UNTIL(!rdma_device_exists(ADAPTER) && !exporter_holds());
}

TEST_F(gpu, memory_registered_by_its_address_moves_without_the_runtime)
{
	struct mock_allocation *allocation = allocate(variant->kind);
	int descriptors = count_descriptors();
	struct memory memory = registered(&self->b, variant->iface, allocation, LOCAL);

	EXPECT_EQ(descriptors, count_descriptors());
	EXPECT_EQ(FI_KEY_NOTAVAIL, fi_mr_key(memory.mr));
	check_accesses(&self->a, &self->from, &self->to);
	check_messages(&self->a, &self->from, &self->b, &memory);
	check_messages(&self->b, &self->to, &self->a, &self->from);
	release(&memory);
	EXPECT_EQ(0, runtime->bytes_copied);
	EXPECT_EQ(0, runtime->held);
}

TEST_F(gpu, memory_without_a_dmabuf_is_copied_by_the_runtime)
{
	struct memory from = registered(&self->a, variant->iface, allocate(NO_DMABUF), LOCAL);
	struct memory to = registered(&self->b, variant->iface, allocate(NO_DMABUF), LOCAL);
	struct node *a = &self->a, *b = &self->b;
	struct iovec iov = { from.addr, SIZE };
	struct fid_mr *mr;

	check_accesses(a, &from, &self->to);
	check_messages(a, &from, b, &to);
	EXPECT_EQ(-FI_EOPNOTSUPP,
		  try_register(a, variant->iface, &iov, REMOTE, FI_HMEM_DEVICE_ONLY, &mr));
	EXPECT_EQ(-FI_EFAULT, try_register(a, variant->iface, &iov, REMOTE, 0, &mr));

	ASSERT_EQ(0, fi_recv(b->ep, to.addr, 10, to.desc, b->peer, &to));
	ASSERT_EQ(0, fi_inject(a->ep, pattern_buffer(30, 1), 30, a->peer));
	EXPECT_EQ(20, expect(b->rx, &to, FI_ETRUNC).olen);
	check_arrival(&to, 0, 10, 1);

	runtime->fails_copies = true;
	EXPECT_EQ(-FI_EFAULT, fi_send(a->ep, from.addr, 8, from.desc, a->peer, &from));
	ASSERT_EQ(0, fi_recv(b->ep, to.addr, 8, to.desc, b->peer, &to));
	ASSERT_EQ(0, fi_inject(a->ep, "lost", 4, a->peer));
	expect(b->rx, &to, FI_EFAULT);
	EXPECT_EQ(0, runtime->held);
}

TEST_F(gpu, managed_and_pooled_memory_serve_too)
{
	struct mock_allocation *managed = allocate(NO_DMABUF), *pooled = allocate(variant->kind);
	struct memory memory;

	managed->addr = managed->view;
	memory = registered(&self->b, variant->iface, managed, REMOTE);
	check_accesses(&self->a, &self->from, &memory);
	release(&memory);

	pooled->offset = PAGE;
	pooled->view += PAGE;
	pooled->size -= PAGE;
	memory = registered(&self->b, variant->iface, pooled, LOCAL);
	ASSERT_EQ(0, fi_recv(self->b.ep, memory.addr, 99, memory.desc, self->b.peer, pooled));
	ASSERT_EQ(0, fi_inject(self->a.ep, pattern_buffer(99, 1), 99, self->a.peer));
	expect(self->b.rx, pooled, 0);
	check_arrival(&memory, 0, 99, 1);
}

TEST_F(gpu, segments_may_mix_device_and_host_memory)
{
	struct memory *from = &self->from, *to = &self->to;
	char tail[4] = "";
	struct iovec sent[] = { { "ab", 2 }, { from->addr + 1, 3 }, { from->addr, 1 } };
	struct iovec taken[] = { { to->addr, 4 }, { tail, 3 } };
	struct node *a = &self->a, *b = &self->b;

	memcpy(from->view, "fcde", 4);
	ASSERT_EQ(0, fi_trecvv(b->ep, taken, (void *[]){ to->desc, NULL }, 2, b->peer, 1, 0, to));
	ASSERT_EQ(0, fi_tsendv(a->ep, sent, (void *[]){ NULL, from->desc, from->desc }, 3, a->peer,
			       1, from));
	EXPECT_EQ(6, expect(b->rx, to, 0).len);
	EXPECT_EQ(0, memcmp(to->view, "abcd", 4));
	EXPECT_STREQ("ef", tail);
}

/* Open MPI's MPI_Imrecv() gives the descriptor itself for the array. */
TEST_F(gpu, an_injected_message_is_claimed_into_device_memory)
{
	struct memory *from = &self->from, *to = &self->to;
	struct node *a = &self->a, *b = &self->b;
	struct fi_context2 claim;
	struct fi_msg_tagged sent = { &(struct iovec){ from->addr, 100 },
				      &from->desc,
				      1,
				      .addr = a->peer,
				      .tag = 1,
				      .context = from };
	struct fi_msg_tagged taken = { &(struct iovec){ to->addr, 100 },
				       to->desc,
				       1,
				       .addr = b->peer,
				       .tag = 1,
				       .context = &claim };

	fill_pattern(from->view, 100, 1);
	ASSERT_EQ(0, fi_tsendmsg(a->ep, &sent, FI_INJECT | FI_TRANSMIT_COMPLETE));
	fill_blank(from->view, 100);
	expect(a->tx, from, 0);
	ASSERT_EQ(0, fi_trecvmsg(b->ep, &taken, FI_PEEK | FI_CLAIM));
	expect(b->rx, &claim, 0);
	ASSERT_EQ(0, fi_trecvmsg(b->ep, &taken, FI_CLAIM));
	expect(b->rx, &claim, 0);
	check_arrival(to, 0, 100, 1);
}

TEST_F(gpu, a_receive_waits_behind_a_multi_receive_which_takes_only_host_memory)
{
	struct iovec iov = { self->to.addr, 8 };
	struct node *a = &self->a, *b = &self->b;
	struct fi_msg msg = { &iov, &self->to.desc, 1, FI_ADDR_UNSPEC, &msg, 0 };

	EXPECT_EQ(-FI_EOPNOTSUPP, fi_recvmsg(b->ep, &msg, FI_MULTI_RECV));
	iov.iov_base = blank_buffer(8);
	msg.desc = NULL;
	ASSERT_EQ(0, fi_recvmsg(b->ep, &msg, FI_MULTI_RECV));
	ASSERT_EQ(0, fi_recv(b->ep, self->to.addr, 8, self->to.desc, FI_ADDR_UNSPEC, b));
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, fi_inject(a->ep, pattern_buffer(8, i), 8, a->peer));
	expect(b->rx, &msg, 0);
	expect(b->rx, b, 0);
	check_arrival(&self->to, 0, 8, 1);
}

TEST_F(gpu, an_atomic_has_its_word_operands_and_result_in_device_memory)
{
	uint32_t *words = (void *)self->from.view, *word = (void *)self->to.view;
	uint64_t key = fi_mr_key(self->to.mr);
	char *addr = self->from.addr;
	void *desc = self->from.desc;
	struct node *a = &self->a;

	*word = 40;
	memcpy(words, (uint32_t[]){ 2, 42, 0, 9 }, 16);
	ASSERT_EQ(0, fi_atomic(a->ep, addr, 1, desc, a->peer, 0, key, FI_UINT32, FI_SUM, a));
	expect(a->tx, a, 0);
	ASSERT_EQ(0, fi_compare_atomic(a->ep, addr, 1, desc, addr + 4, desc, addr + 8, desc,
				       a->peer, 0, key, FI_UINT32, FI_CSWAP, a));
	expect(a->tx, a, 0);
	EXPECT_EQ(2, *word);
	EXPECT_EQ(42, words[2]);
	EXPECT_EQ(9, words[3]);
}

TEST_F(gpu, a_buffer_outside_its_descriptor_is_refused)
{
	struct memory *from = &self->from;
	struct node *a = &self->a;

	EXPECT_EQ(-FI_EINVAL, fi_send(a->ep, from->addr - 1, 8, from->desc, a->peer, a));
	EXPECT_EQ(-FI_EINVAL, fi_recv(a->ep, from->addr + 1, SIZE, from->desc, a->peer, a));
	EXPECT_EQ(-FI_EINVAL, fi_read(a->ep, from->addr + SIZE, 1, from->desc, a->peer, 0, 1, a));
}

static struct memory from_dmabuf(struct node *node, char *base)
{
	struct fi_mr_dmabuf dmabuf = { from_exporter(EXPORTER_IO_MEMORY, O_RDWR), MARGIN, SIZE,
				       base };
	char *view = mmap(NULL, DMABUF_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, dmabuf.fd, 0);
	struct memory memory = { (char *)((uintptr_t)base + MARGIN), view + MARGIN, NULL, NULL };

	fill_blank(view, DMABUF_SIZE);
	CHECK_EQ(0, try_register(node, FI_HMEM_SYSTEM, &dmabuf, LOCAL | REMOTE, FI_MR_DMABUF,
				 &memory.mr));
	CHECK_EQ(0, close(dmabuf.fd));
	memory.desc = fi_mr_desc(memory.mr);
	return memory;
}

TEST_F(nodes, a_dmabuf_needs_no_runtime_and_no_address)
{
	struct fi_mr_dmabuf bad = { open("/dev/null", O_RDWR), 0, PAGE, NULL };
	struct node *a = &self->a, *b = &self->b;
	struct memory from, to;
	struct fid_mr *mr;

	open_hmem_pair(a, b, "rdma");
	from = from_dmabuf(a, NULL);
	to = from_dmabuf(b, map_pages(DMABUF_SIZE, PROT_NONE));
	check_accesses(a, &from, &to);
	check_messages(a, &from, b, &to);
	EXPECT_EQ(-FI_EOPNOTSUPP, fi_atomic(a->ep, from.addr, 1, from.desc, a->peer, 0,
					    fi_mr_key(to.mr), FI_UINT32, FI_SUM, a));
	EXPECT_EQ(-FI_EBADF, try_register(a, FI_HMEM_SYSTEM, &bad, LOCAL, FI_MR_DMABUF, &mr));
	EXPECT_EQ(-FI_ENOSYS,
		  try_register(a, FI_HMEM_CUDA, &(struct iovec){ to.addr, 8 }, LOCAL, 0, &mr));
	release(&from);
	release(&to);
}

TEST_F(nodes, options_that_cannot_be_kept_are_refused)
{
	open_hmem_pair(&self->a, &self->b, "local");
	for (int mode = FI_HMEM_P2P_ENABLED; mode <= FI_HMEM_P2P_DISABLED; mode++)
		EXPECT_EQ(mode == FI_HMEM_P2P_REQUIRED || mode == FI_HMEM_P2P_DISABLED ?
				  -FI_EOPNOTSUPP :
				  0,
			  fi_setopt(&self->a.ep->fid, FI_OPT_ENDPOINT, FI_OPT_FI_HMEM_P2P, &mode,
				    sizeof(mode)));
	EXPECT_EQ(-FI_EOPNOTSUPP,
		  fi_setopt(&self->a.ep->fid, FI_OPT_ENDPOINT, XFI_OPT_CUDA_API_PERMITTED,
			    &(bool){ false }, sizeof(bool)));
}

TEST_F(pair, without_the_capability_descriptors_are_ignored_and_dmabufs_refused)
{
	struct fi_mr_dmabuf dmabuf = { from_exporter(EXPORTER_ORDINARY, O_RDWR), 0, PAGE, NULL };
	struct fid_mr *mr;

	ASSERT_EQ(0, fi_send(self->a.ep, "any", 3, CONTEXT(1), self->a.peer, self));
	expect(self->a.tx, self, 0);
	EXPECT_EQ(-FI_EBADFLAGS,
		  try_register(&self->a, FI_HMEM_SYSTEM, &dmabuf, LOCAL, FI_MR_DMABUF, &mr));
}

TEST(the_capability_is_offered_only_where_device_memory_can_be_served)
{
	EXPECT_TRUE(is_offered(hmem_hints()));
	EXPECT_FALSE(is_offered(hints_for(ALL_CAPS | FI_HMEM)));
	EXPECT_FALSE(is_offered(hints_for(0)));
	load_runtime(ROCR);
	runtime->exports_nothing = true;
	EXPECT_FALSE(is_offered(hmem_hints()));
	runtime->exports_nothing = false;
	EXPECT_TRUE(is_offered(hmem_hints()));
	load_runtime(CUDA);
	EXPECT_FALSE(is_offered(hmem_hints())); /* there is no adapter */
}

TEST_F(gpu, the_capability_is_withdrawn_for_a_runtime_that_exports_nothing)
{
	runtime->exports_nothing = true;
	EXPECT_EQ(variant->iface == FI_HMEM_ZE, is_offered(hmem_hints()));
	runtime->exports_nothing = false;
	EXPECT_EQ(variant->iface != FI_HMEM_CUDA || needs_adapter(variant->kind),
		  is_offered(hmem_hints()));
	load_runtime("libnrt.so.1");
	EXPECT_FALSE(is_offered(hmem_hints()));
}

TEST_HARNESS_MAIN
