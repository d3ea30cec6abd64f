/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Samples of wire version 1. Each is built from the module's own structs and constants,
 * must pass the module's own decoder, and is printed. Every field has a value of its own,
 * so that two which change places change the bytes.
 *
 * A sample's values and its name are part of the record: add samples, and alter none.
 */
#ifndef ABI_SAMPLES_H
#define ABI_SAMPLES_H

#include <stdio.h>

#include "core/handle.h"
#include "proto/wire/wire.h"
#include "transport/transport.h"

#define CLIENT xcomm_handle_of(XCOMM_HANDLE_PEER, 0x0c1c2c3c4c5c6c7c)
#define SERVER xcomm_handle_of(XCOMM_HANDLE_PEER, 0x0515253545556575)

/* Prints the bytes in hexadecimal. If the decoder has not @accepted them, the program fails. */
void show(const char *name, const void *bytes, size_t size, bool accepted);

struct xcomm_greeting sample_greeting(void);

void show_frames(void);
void show_handshakes(void);
void show_tcp(void);

#endif
