// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory that goes with its worker at the latest, since a program may leave anything unfinished. */
#include "internal.h"

struct xucp_allocation {
	LIST_ENTRY(xucp_allocation) entry;
	max_align_t memory[];
};

void *xucp_alloc(struct ucp_worker *worker, size_t size)
{
	struct xucp_allocation *allocation = size > SSIZE_MAX ? NULL :
								malloc(sizeof(*allocation) + size);

	if (!allocation)
		return NULL;
	LIST_INSERT_HEAD(&worker->allocations, allocation, entry);
	return allocation->memory;
}

void xucp_free(void *memory)
{
	struct xucp_allocation *allocation;

	if (!memory)
		return;
	allocation = container_of(memory, struct xucp_allocation, memory);
	LIST_REMOVE(allocation, entry);
	free(allocation);
}

void xucp_free_all(struct ucp_worker *worker)
{
	struct xucp_allocation *next;

	for (struct xucp_allocation *at = LIST_FIRST(&worker->allocations); at; at = next) {
		next = LIST_NEXT(at, entry);
		free(at);
	}
}

/* For memory without which a message would be lost, and nobody could be told. */
void *xucp_must(void *memory)
{
	if (memory)
		return memory;
	xucp_log(UCS_LOG_LEVEL_FATAL, "out of memory");
	abort();
}
