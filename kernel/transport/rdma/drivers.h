/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What xcomm makes of a driver's limits, and where drivers differ without saying so. */
#ifndef XCOMM_TRANSPORT_RDMA_DRIVERS_H
#define XCOMM_TRANSPORT_RDMA_DRIVERS_H

#include "mem/device_map.h"
#include "transport/rdma/rdma.h"

static inline struct xcomm_rdma_caps xcomm_rdma_caps(enum rdma_driver_id driver,
						     const struct ib_device_attr *attr)
{
	u32 max_sge = min_t(u32, attr->max_send_sge, XCOMM_RDMA_MAX_SGE);

	return (struct xcomm_rdma_caps){
		.max_sge = max_sge,
		.max_read_sge = clamp_t(u32, attr->max_sge_rd, 1, max_sge),
		.max_io_pages = min_t(u32, attr->max_fast_reg_page_list_len, XCOMM_PAGES_MAX),
		.max_grant_pages = rounddown_pow_of_two(
			clamp_t(u32, attr->max_fast_reg_page_list_len, 1, XCOMM_DEVICE_MAP_PAGES)),
		.max_reads_out = min_t(u32, attr->max_qp_init_rd_atom, XCOMM_RDMA_MAX_READS),
		.max_reads_in = min_t(u32, attr->max_qp_rd_atom, XCOMM_RDMA_MAX_READS),
		.listens_by_tcp = driver == RDMA_DRIVER_SIW || driver == RDMA_DRIVER_ERDMA,
		.loses_inline = driver == RDMA_DRIVER_BNXT_RE,
	};
}

/*
 * Drivers give their vectors to the CPUs in the order of distance from the adapter's @node. A @cpu
 * that has none shares one, on its own node if any is there.
 */
static inline int xcomm_rdma_vector_near(unsigned int cpu, int node, int nr_vectors)
{
	int nr_near = 0, first_near = 0;

	nr_vectors = clamp_t(int, nr_vectors, 1, num_online_cpus());
	for (int vector = 0; vector < nr_vectors; vector++) {
		unsigned int served = cpumask_local_spread(vector, node);

		if (served == cpu)
			return vector;
		if (cpu_to_node(served) == cpu_to_node(cpu) && !nr_near++)
			first_near = vector;
	}
	return first_near + cpu % (nr_near ?: nr_vectors);
}

#endif
