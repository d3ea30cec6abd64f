/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_COMPAT_DMA_H
#define XCOMM_COMPAT_DMA_H

#include <linux/dma-map-ops.h>
#include <linux/iommu.h>
#include <linux/pci.h>

/*
 * Behind an IOMMU, dma_need_sync() always says yes before Linux 6.10, and later once anything
 * has been bounced. But an IOMMU bounces only for a device that is untrusted or not coherent.
 */
static inline bool xcomm_dma_needs_sync(struct device *dev, dma_addr_t addr)
{
	const struct iommu_domain *domain;

	if (!dma_need_sync(dev, addr))
		return false;
	domain = iommu_get_domain_for_dev(dev);
	return !domain || !(domain->type & __IOMMU_DOMAIN_DMA_API) || !dev_is_dma_coherent(dev) ||
	       (dev_is_pci(dev) && to_pci_dev(dev)->untrusted);
}

#endif
