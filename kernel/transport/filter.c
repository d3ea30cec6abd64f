// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/netfilter.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <net/route.h>
#include <net/tcp.h>

#include "compat/cgroup.h"
#include "transport/filter.h"
#include "transport/sockaddr.h"

#define HOP_LIMIT 64

struct party {
	struct socket *sock; /* NULL on another host */
	union xcomm_sockaddr addr;
};

struct exchange {
	struct net *net;
	struct party client;
	struct party server;
	bool asks_netfilter;
};

/* Sockets cost a good part of a connection within a host. */
static bool filter_has_rules(struct net *net)
{
#ifdef CONFIG_NETFILTER
	for (int hook = 0; hook < NF_INET_NUMHOOKS; hook++)
		if (hook != NF_INET_FORWARD && (rcu_access_pointer(net->nf.hooks_ipv4[hook]) ||
						rcu_access_pointer(net->nf.hooks_ipv6[hook])))
			return true;
#endif
	return cgroup_bpf_enabled(CGROUP_INET_SOCK_CREATE) ||
	       cgroup_bpf_enabled(CGROUP_INET_EGRESS) || cgroup_bpf_enabled(CGROUP_INET_INGRESS) ||
	       cgroup_bpf_enabled(CGROUP_INET4_CONNECT) ||
	       cgroup_bpf_enabled(CGROUP_INET6_CONNECT) || cgroup_bpf_enabled(CGROUP_INET4_BIND) ||
	       cgroup_bpf_enabled(CGROUP_INET6_BIND) ||
	       cgroup_bpf_enabled(CGROUP_INET4_POST_BIND) ||
	       cgroup_bpf_enabled(CGROUP_INET6_POST_BIND);
}

static const struct sockaddr_in *filter_v4(const struct party *party)
{
	return (const struct sockaddr_in *)&party->addr;
}

static const struct sockaddr_in6 *filter_v6(const struct party *party)
{
	return (const struct sockaddr_in6 *)&party->addr;
}

static void filter_put_ipv4_header(struct sk_buff *skb, const struct party *from,
				   const struct party *to)
{
	struct iphdr *ip = skb_put_zero(skb, sizeof(*ip));

	ip->version = 4;
	ip->ihl = sizeof(*ip) / 4;
	ip->tot_len = htons(sizeof(*ip) + sizeof(struct tcphdr));
	ip->ttl = HOP_LIMIT;
	ip->protocol = IPPROTO_TCP;
	ip->saddr = filter_v4(from)->sin_addr.s_addr;
	ip->daddr = filter_v4(to)->sin_addr.s_addr;
	ip_send_check(ip);
	skb->protocol = htons(ETH_P_IP);
}

static void filter_put_ipv6_header(struct sk_buff *skb, const struct party *from,
				   const struct party *to)
{
	struct ipv6hdr *ip = skb_put_zero(skb, sizeof(*ip));

	ip->version = 6;
	ip->payload_len = htons(sizeof(struct tcphdr));
	ip->nexthdr = IPPROTO_TCP;
	ip->hop_limit = HOP_LIMIT;
	ip->saddr = filter_v6(from)->sin6_addr;
	ip->daddr = filter_v6(to)->sin6_addr;
	IP6CB(skb)->nhoff = offsetof(struct ipv6hdr, nexthdr);
	skb->protocol = htons(ETH_P_IPV6);
}

static struct sk_buff *filter_make_segment(struct net *net, const struct party *from,
					   const struct party *to, __be32 flags)
{
	struct sk_buff *skb = alloc_skb(MAX_TCP_HEADER + LL_MAX_HEADER, GFP_KERNEL);
	struct tcphdr *tcp;

	if (!skb)
		return NULL;
	skb_reserve(skb, LL_MAX_HEADER);
	skb_reset_network_header(skb);
	if (to->addr.ss_family == AF_INET)
		filter_put_ipv4_header(skb, from, to);
	else
		filter_put_ipv6_header(skb, from, to);

	skb_set_transport_header(skb, skb->len);
	tcp = skb_put_zero(skb, sizeof(*tcp));
	tcp->source = htons(xcomm_sockaddr_port(&from->addr));
	tcp->dest = htons(xcomm_sockaddr_port(&to->addr));
	tcp_flag_word(tcp) = flags;
	tcp->doff = sizeof(*tcp) / 4;
	tcp->seq = htonl(tcp->rst);
	tcp->ack_seq = htonl(tcp->ack);
	tcp->window = htons(U16_MAX);
	skb->ip_summed = CHECKSUM_UNNECESSARY;
	skb->dev = net->loopback_dev;
	return skb;
}

static struct dst_entry *filter_find_route(struct sock *sk, const struct party *to)
{
	struct flowi flow = { .flowi_proto = IPPROTO_TCP,
			      .flowi_mark = sk->sk_mark,
			      .flowi_uid = sk->sk_uid };

	if (to->addr.ss_family == AF_INET) {
		flow.u.ip4.daddr = filter_v4(to)->sin_addr.s_addr;
		flow.u.ip4.fl4_dport = filter_v4(to)->sin_port;
		return (struct dst_entry *)ip_route_output_flow(sock_net(sk), &flow.u.ip4, sk);
	}
	if (!IS_ENABLED(CONFIG_IPV6))
		return ERR_PTR(-ENETUNREACH);
	flow.u.ip6.daddr = filter_v6(to)->sin6_addr;
	flow.u.ip6.fl6_dport = filter_v6(to)->sin6_port;
	flow.flowi_oif = filter_v6(to)->sin6_scope_id;
	return ip6_dst_lookup_flow(sock_net(sk), sk, &flow.u.ip6, NULL);
}

static bool filter_has_party(const struct party *party, __be16 port, const __be32 *v4,
			     const struct in6_addr *v6)
{
	if (ntohs(port) != xcomm_sockaddr_port(&party->addr))
		return false;
	if (party->addr.ss_family == AF_INET)
		return *v4 == filter_v4(party)->sin_addr.s_addr;
	return ipv6_addr_equal(v6, &filter_v6(party)->sin6_addr);
}

/* Only a real socket follows a translation. A new source matters only for the reply. */
static bool filter_is_translated(const struct sk_buff *skb, const struct party *from,
				 const struct party *to)
{
	return !filter_has_party(to, tcp_hdr(skb)->dest, &ip_hdr(skb)->daddr,
				 &ipv6_hdr(skb)->daddr) ||
	       (to->sock && !filter_has_party(from, tcp_hdr(skb)->source, &ip_hdr(skb)->saddr,
					      &ipv6_hdr(skb)->saddr));
}

/* Takes *@skb away unless the chain accepts it. */
static int filter_ask_netfilter(const struct exchange *exchange, struct sk_buff **skb,
				unsigned int hook)
{
	u8 family = exchange->server.addr.ss_family == AF_INET ? NFPROTO_IPV4 : NFPROTO_IPV6;
	struct net_device *dev = (*skb)->dev;
	bool is_out = hook == NF_INET_LOCAL_OUT || hook == NF_INET_POST_ROUTING;

	if (!exchange->asks_netfilter ||
	    nf_hook(family, hook, exchange->net, (*skb)->sk, *skb, is_out ? NULL : dev,
		    is_out ? dev : NULL, dst_discard_out) == 1)
		return 0;
	*skb = NULL;
	return -EPERM;
}

/* Linux 6.1's macro works only on arguments with these names. */
static int filter_ask_egress_program(struct sock *sk, struct sk_buff *skb)
{
	return BPF_CGROUP_RUN_PROG_INET_EGRESS(sk, skb) ? -EPERM : 0;
}

static int filter_pass_out(const struct exchange *exchange, struct sk_buff **skb,
			   const struct party *from, const struct party *to)
{
	int err = filter_ask_netfilter(exchange, skb, NF_INET_LOCAL_OUT);

	/* A rule has chosen another route. */
	if (!err && skb_dst(*skb) && skb_dst(*skb)->dev != (*skb)->dev)
		return -ENODEV;
	if (!err && !filter_is_translated(*skb, from, to))
		err = filter_ask_netfilter(exchange, skb, NF_INET_POST_ROUTING);
	if (err)
		return err;
	if (filter_is_translated(*skb, from, to))
		return -ENODEV;
	return filter_ask_egress_program(from->sock->sk, *skb);
}

static int filter_pass_in(const struct exchange *exchange, struct sk_buff **skb, struct sock *sk)
{
	int err;

	/* As from the loopback device, whose header a rule may log. */
	skb_orphan(*skb);
	(*skb)->dev = exchange->net->loopback_dev;
	memset(skb_push(*skb, ETH_HLEN), 0, ETH_HLEN);
	skb_reset_mac_header(*skb);
	skb_pull(*skb, ETH_HLEN);

	err = filter_ask_netfilter(exchange, skb, NF_INET_PRE_ROUTING);
	err = err ?: filter_ask_netfilter(exchange, skb, NF_INET_LOCAL_IN);
	return err ?: BPF_CGROUP_RUN_PROG_INET_INGRESS(sk, *skb) ? -EPERM : 0;
}

static int filter_pass_segment(const struct exchange *exchange, const struct party *from,
			       const struct party *to, __be32 flags)
{
	struct sk_buff *skb = filter_make_segment(exchange->net, from, to, flags);
	struct dst_entry *route = NULL;
	int err = 0;

	if (!skb)
		return -ENOMEM;
	if (from->sock) {
		skb_set_owner_w(skb, from->sock->sk);
		skb->mark = from->sock->sk->sk_mark;
		route = exchange->asks_netfilter ? filter_find_route(from->sock->sk, to) : NULL;
	}
	if (IS_ERR(route)) {
		kfree_skb(skb);
		return PTR_ERR(route) == -EACCES ? -EPERM : -ENODEV;
	}

	/* As in the network stack, where packets come in softirqs. */
	rcu_read_lock();
	local_bh_disable();
	if (route) {
		skb_dst_set(skb, route);
		skb->dev = route->dev;
	}
	if (from->sock)
		err = filter_pass_out(exchange, &skb, from, to);
	if (to->sock && !err)
		err = filter_pass_in(exchange, &skb, to->sock->sk);
	consume_skb(skb);
	local_bh_enable();
	rcu_read_unlock();
	return err;
}

static int filter_rule_status(int err)
{
	return !err || err == -ENOMEM ? err : -EPERM;
}

static int filter_open_socket(struct net *net, const struct xcomm_caller *caller,
			      struct party *party)
{
	struct socket *sock = xcomm_socket_create(net, caller, party->addr.ss_family);

	if (IS_ERR(sock))
		return PTR_ERR(sock) == -EAFNOSUPPORT ? -ENODEV : filter_rule_status(PTR_ERR(sock));
	party->sock = sock;

	/* As by "ip vrf exec". */
	return sock->sk->sk_bound_dev_if ? -ENODEV : 0;
}

/* The port is a real one, lest connection tracking take the segments for a live connection's. */
static int filter_begin_connect(struct exchange *exchange, const struct xcomm_caller *caller)
{
	const union xcomm_sockaddr *to = &exchange->server.addr;
	const struct cred *old = xcomm_caller_enter(caller);
	struct sock *sk = exchange->client.sock->sk;
	union xcomm_sockaddr asked = *to;
	int err = 0;

	lock_sock(sk);
	if (BPF_CGROUP_PRE_CONNECT_ENABLED(sk))
		err = filter_rule_status(
			sk->sk_prot->pre_connect(sk, (void *)&asked, xcomm_sockaddr_size(to)));
	if (!err && !inet_sk(sk)->inet_num && sk->sk_prot->get_port(sk, 0))
		err = -EADDRNOTAVAIL;
	release_sock(sk);
	xcomm_caller_leave(old);

	xcomm_sockaddr_set_port(&exchange->client.addr, inet_sk(sk)->inet_num);
	return err ?: memcmp(&asked, to, sizeof(asked)) ? -ENODEV : 0;
}

/* A reply from another host would not be tracked, so it is not asked about. */
static int filter_finish_exchange(struct exchange *exchange, int err)
{
	const struct party *client = &exchange->client, *server = &exchange->server;

	err = err ?: filter_pass_segment(exchange, client, server, TCP_FLAG_SYN);
	if (!err && server->sock) {
		err = filter_pass_segment(exchange, server, client, TCP_FLAG_SYN | TCP_FLAG_ACK);
		/* Or whoever gets this port next would be let through as established. */
		if (client->sock)
			filter_pass_segment(exchange, client, server, TCP_FLAG_RST);
	}
	if (server->sock)
		xcomm_socket_release(server->sock);
	if (exchange->client.sock)
		xcomm_socket_release(exchange->client.sock);
	return err;
}

int xcomm_filter_connect(struct net *net, const struct xcomm_caller *client,
			 const struct xcomm_caller *server, const union xcomm_sockaddr *from,
			 const union xcomm_sockaddr *to)
{
	struct exchange exchange = { net, { NULL, *from }, { NULL, *to }, true };
	int err;

	if (!filter_has_rules(net) || (!client->cred && !(server && server->cred)))
		return 0;
	err = filter_open_socket(net, client, &exchange.client) ?:
		      filter_begin_connect(&exchange, client);
	if (server && !err)
		err = filter_open_socket(net, server, &exchange.server);
	return filter_finish_exchange(&exchange, err);
}

int xcomm_filter_accept(struct net *net, const struct xcomm_caller *server,
			const union xcomm_sockaddr *from, const union xcomm_sockaddr *to)
{
	struct exchange exchange = { net, { NULL, *from }, { NULL, *to }, false };

	if (!filter_has_rules(net) || !server->cred)
		return 0;
	return filter_finish_exchange(&exchange, filter_open_socket(net, server, &exchange.server));
}

int xcomm_filter_bind(struct net *net, const struct xcomm_caller *caller,
		      const union xcomm_sockaddr *addr)
{
	struct party party = { NULL, *addr };
	int err;

	if (!filter_has_rules(net) || !caller->cred)
		return 0;
	/* On a host without IPv6, "::" still covers IPv4. */
	if (xcomm_sockaddr_is_any(addr) && !ipv6_mod_enabled())
		party.addr.ss_family = AF_INET;

	err = filter_open_socket(net, caller, &party);
	if (!err) {
		/* Only the rules matter: TCP's port may well be another program's. */
		sock_set_reuseaddr(party.sock->sk);
		err = kernel_bind(party.sock, (void *)&party.addr,
				  xcomm_sockaddr_size(&party.addr));
		err = err == -EADDRINUSE || err == -EADDRNOTAVAIL ? 0 : filter_rule_status(err);
	}
	if (party.sock)
		xcomm_socket_release(party.sock);
	return err;
}
