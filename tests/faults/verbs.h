/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * These verbs are inline functions, which the linker cannot wrap. So the checked
 * guest's build includes this ahead of each file of the rdma and ud transports.
 */
#ifndef XCOMM_FAULTS_VERBS_H
#define XCOMM_FAULTS_VERBS_H

#include <rdma/ib_verbs.h>

extern typeof(ib_post_send) xcomm_fault_post_send;
extern typeof(ib_post_recv) xcomm_fault_post_recv;
extern typeof(ib_poll_cq) xcomm_fault_poll_cq;
extern typeof(ib_dma_mapping_error) xcomm_fault_mapping_error;
extern typeof(ib_dma_unmap_single) xcomm_fault_unmap_single;
extern typeof(ib_dma_map_sg) xcomm_fault_map_sg;
extern typeof(ib_dma_unmap_sg) xcomm_fault_unmap_sg;

/* A name in parentheses still calls the real one. */
#define ib_post_send(...) xcomm_fault_post_send(__VA_ARGS__)
#define ib_post_recv(...) xcomm_fault_post_recv(__VA_ARGS__)
#define ib_poll_cq(...) xcomm_fault_poll_cq(__VA_ARGS__)
#define ib_dma_mapping_error(...) xcomm_fault_mapping_error(__VA_ARGS__)
#define ib_dma_unmap_single(...) xcomm_fault_unmap_single(__VA_ARGS__)
#define ib_dma_map_sg(...) xcomm_fault_map_sg(__VA_ARGS__)
#define ib_dma_unmap_sg(...) xcomm_fault_unmap_sg(__VA_ARGS__)

#endif
