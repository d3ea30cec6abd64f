/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Each model lists its rules in its first mtype, and spin -DWITHOUT=rule removes one. */
#ifndef WITHOUT
#define WITHOUT none
#endif
#define RULE(name) ((name) != WITHOUT)
