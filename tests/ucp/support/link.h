/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Making and closing endpoints. */
#ifndef UCP_SUPPORT_LINK_H
#define UCP_SUPPORT_LINK_H

#include "call.h"

ucs_sock_addr_t sock_addr(const union address *address);
union address address_in(const struct sockaddr_storage *storage);

/* With UCP_ERR_HANDLING_MODE_PEER, a handler that counts in the node, and the node as user data. */
ucp_ep_params_t handled_by(struct node *node);

ucp_ep_h ep_to_worker(struct node *from, struct node *to, ucp_ep_params_t params);
/* Each gets an endpoint to the other's worker address, with the default parameters. */
void join_by_address(struct node *a, struct node *b);

/* With a handler that leaves each request in the node. */
ucs_status_t try_listen(struct node *server, union address address);
union address listening_address(const struct node *server);
/* At the test's address, on a port that the library picks. */
union address start_listening(struct node *server);
void start_connecting(struct node *client, union address address, ucp_ep_params_t params);
ucp_conn_request_h next_request(struct node *server);
void accept_next(struct node *server);
/* Returns once the server has its endpoint, when the connection need not be up. */
void join_by_listener(struct node *client, struct node *server);

/* The node has no endpoint afterwards. */
struct call *start_closing(struct node *node, uint32_t flags);
struct call *start_flush(ucp_ep_h ep);

bool means_peer_has_gone(ucs_status_t status);

#endif
