// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What xcomm makes of each real driver's limits, as Linux 6.12's sources give them. */
#include "suite.h"

#include "proto/wire/wire.h"
#include "transport/rdma/drivers.h"

/* Where the firmware decides, the figure is a common one. */
static const struct driver {
	const char *name;
	enum rdma_driver_id id;
	u32 sge, read_sge, mr_pages;
	struct xcomm_rdma_caps caps; /* its segments, and its quirks */
} drivers[] = {
	{ "mlx5", RDMA_DRIVER_MLX5, 30, 30, 65536, { 16, 16 } },
	{ "mlx4", RDMA_DRIVER_MLX4, 32, 30, 511, { 16, 16 } },
	{ "bnxt_re", RDMA_DRIVER_BNXT_RE, 6, 6, 512, { 6, 6, .loses_inline = true } },
	{ "irdma", RDMA_DRIVER_IRDMA, 13, 13, 262144, { 13, 13 } },
	{ "hfi1", RDMA_DRIVER_HFI1, 96, 96, UINT_MAX, { 16, 16 } },
	{ "cxgb4", RDMA_DRIVER_CXGB4, 17, 1, 128, { 16, 1 } },
	{ "erdma", RDMA_DRIVER_ERDMA, 6, 1, 512, { 6, 1, .listens_by_tcp = true } },
	{ "siw", RDMA_DRIVER_SIW, 6, 1, 256, { 6, 1, .listens_by_tcp = true } },
};

static void each_driver_gets_its_limits_and_quirks(struct kunit *test)
{
	for (const struct driver *driver = drivers; driver < drivers + ARRAY_SIZE(drivers);
	     driver++) {
		const struct ib_device_attr attr = {
			.max_send_sge = driver->sge,
			.max_sge_rd = driver->read_sge,
			.max_fast_reg_page_list_len = driver->mr_pages,
		};
		struct xcomm_rdma_caps caps = xcomm_rdma_caps(driver->id, &attr);

		KUNIT_EXPECT_TRUE_MSG(test,
				      caps.max_sge == driver->caps.max_sge &&
					      caps.max_read_sge == driver->caps.max_read_sge &&
					      caps.listens_by_tcp == driver->caps.listens_by_tcp &&
					      caps.loses_inline == driver->caps.loses_inline,
				      "%s", driver->name);
		KUNIT_EXPECT_GE_MSG(test, caps.max_io_pages * PAGE_SIZE, XCOMM_MR_SEGMENT_SIZE,
				    "%s cannot register a segment of a region", driver->name);
		KUNIT_EXPECT_LE_MSG(test, caps.max_io_pages, XCOMM_PAGES_MAX, "%s", driver->name);
	}
}

static void vector_is_that_of_the_cpu_or_else_one_that_exists(struct kunit *test)
{
	unsigned int cpu;

	for_each_online_cpu(cpu) {
		int vector = xcomm_rdma_vector_near(cpu, NUMA_NO_NODE, 256);

		KUNIT_EXPECT_EQ(test, cpumask_local_spread(vector, NUMA_NO_NODE), cpu);
		KUNIT_EXPECT_EQ(test, xcomm_rdma_vector_near(cpu, NUMA_NO_NODE, 1), 0);
		KUNIT_EXPECT_EQ(test, xcomm_rdma_vector_near(cpu, NUMA_NO_NODE, 0), 0);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(each_driver_gets_its_limits_and_quirks),
	KUNIT_CASE(vector_is_that_of_the_cpu_or_else_one_that_exists),
	{},
};

static struct kunit_suite suite = { .name = "xcomm_drivers", .test_cases = cases };
kunit_test_suite(suite);
