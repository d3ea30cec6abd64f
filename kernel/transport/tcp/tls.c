// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Handing a connection's keys to kernel TLS, whose records carry the stream from then on. */
#include <linux/kmod.h>
#include <linux/tls.h>
#include <net/tcp.h>

#include "transport/tcp/conn.h"

static int xcomm_tls_error(int err)
{
	if (err == -ENOTCONN)
		return -ECONNRESET;
	return !err || err == -ENOMEM ? err : -ENOPROTOOPT;
}

static int xcomm_tls_set_ulp(struct socket *sock)
{
	return sock->ops->setsockopt(sock, SOL_TCP, TCP_ULP, KERNEL_SOCKPTR((void *)"tls"),
				     sizeof("tls"));
}

/* Bytes pass unchanged until there are keys. */
int xcomm_tls_attach(struct socket *sock)
{
	int err = xcomm_tls_set_ulp(sock);

	/* Linux loads the module by itself only for an administrator. */
	if (err == -ENOENT && !request_module("tcp-ulp-tls"))
		err = xcomm_tls_set_ulp(sock);
	return err == -EEXIST ? 0 : xcomm_tls_error(err);
}

/*
 * AES-GCM would need a new key after some hundred gigabytes, which older kernels cannot
 * give it. No key serves twice, so the record's number alone is the nonce.
 */
static int xcomm_tls_set_key(struct socket *sock, int direction, const u8 *key)
{
	struct tls12_crypto_info_chacha20_poly1305 info = {
		.info = { TLS_1_3_VERSION, TLS_CIPHER_CHACHA20_POLY1305 },
	};
	int err;

	static_assert(sizeof(info.key) == XCOMM_CIPHER_KEY_SIZE);

	memcpy(info.key, key, sizeof(info.key));
	err = sock->ops->setsockopt(sock, SOL_TLS, direction, KERNEL_SOCKPTR(&info), sizeof(info));
	memzero_explicit(&info, sizeof(info));
	return xcomm_tls_error(err);
}

int xcomm_tcp_encrypt(struct xcomm_conn *base, const u8 *send_key, const u8 *receive_key)
{
	struct xcomm_tcp_conn *conn = to_tcp_conn(base);
	int err;

	/* A new socket takes the handshake's few bytes, unless memory is short. */
	xcomm_tcp_flush(base);
	if (conn->tx.backlog)
		return conn->tx.error && conn->tx.error != -ENOMEM ? -ECONNRESET : -ENOMEM;

	err = xcomm_tls_attach(conn->sock);
	err = err ?: xcomm_tls_set_key(conn->sock, TLS_TX, send_key);
	err = err ?: xcomm_tls_set_key(conn->sock, TLS_RX, receive_key);
	if (err)
		return err;

	base->awaits_keys = false;
	conn->is_encrypted = true;
	return 0;
}
