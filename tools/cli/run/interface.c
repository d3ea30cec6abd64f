// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <xcomm/xcomm.h>

#include "run/interface.h"
#include "report.h"
#include "text.h"
#include "variables.h"

#define LIST_VARIABLE "OMPI_MCA_mca_base_env_list"

static void interface_set(const char *name, const char *value)
{
	if (setenv(name, value, true))
		die("out of memory");
}

/* Either part may be NULL or empty. */
static void interface_set_list(const char *name, const char *first, const char *separator,
			       const char *second)
{
	char *list;

	first = first ?: "";
	second = second ?: "";
	if (asprintf(&list, "%s%s%s", first, *first && *second ? separator : "", second) < 0)
		die("out of memory");
	interface_set(name, list);
	free(list);
}

/* Gives the path of a file below libxcomm's directory, to be freed; or NULL. */
static char *interface_find(const char *file)
{
	char library[PATH_MAX], *path;
	Dl_info found;

	if (!dladdr(xcomm_transport_name(XCOMM_TRANSPORT_NONE), &found) ||
	    !realpath(found.dli_fname, library))
		return NULL;
	if (asprintf(&path, "%s/%s", dirname(library), file) < 0)
		die("out of memory");
	if (!access(path, R_OK))
		return path;
	free(path);
	return NULL;
}

/* A provider that is elsewhere is for libfabric to find. */
static void libfabric_set_paths(void)
{
	char *provider = interface_find("libfabric/libxcomm-fi.so");

	if (provider)
		interface_set_list("FI_PROVIDER_PATH", dirname(provider), ":",
				   getenv("FI_PROVIDER_PATH"));
	free(provider);
}

static const char *const libfabric_settings[][2] = {
	{ "FI_PROVIDER", "xcomm" },
	{ "MPIR_CVAR_CH4_NETMOD", "ofi" },
	/* That leaves cm and ob1. In 5.0.7 only ob1 starts the BTLs, which windows need. */
	{ "OMPI_MCA_pml", "^ucx" },
	{ "OMPI_MCA_pml_ob1_priority", "0" },
	{ "OMPI_MCA_mtl", "ofi" },
	{ "OMPI_MCA_mtl_ofi_provider_include", "xcomm" },
	{ "OMPI_MCA_btl", "self,ofi" },
	{ "OMPI_MCA_btl_ofi_provider_include", "xcomm" },
	{ "OMPI_MCA_osc", "rdma,sm" },
	{ "OMPI_MCA_osc_rdma_btls", "ofi" },
	/* The ofi BTL of 4.1 aborts on MPI_MAX, and that of 5 takes every integer as unsigned. */
	{ "OMPI_MCA_osc_rdma_acc_use_amo", "false" },
	{},
};

const struct interface libfabric_interface = {
	.set_paths = libfabric_set_paths,
	.settings = libfabric_settings,
	.passed = (const char *const[]){ "FI_PROVIDER", "FI_PROVIDER_PATH", NULL },
	.why_unused = "an MPI without libfabric needs --ucx",
};

/*
 * Only preloading beats an RPATH, and the search path outlasts a script that preloads something
 * else. A sanitizer's library must stay the first.
 */
static void ucx_set_paths(void)
{
	char *library = interface_find("xcomm/ucp/libucp.so.0") ?:
								  interface_find("ucp/libucp.so.0");

	if (!library)
		die("xcomm's libucp.so.0 is not installed; it is in the package xcomm-ucx");
	if (strpbrk(library, " :"))
		die("cannot preload %s, since its path has a space or a colon", library);
	interface_set_list("LD_PRELOAD", getenv("LD_PRELOAD"), ":", library);
	interface_set_list("LD_LIBRARY_PATH", dirname(library), ":", getenv("LD_LIBRARY_PATH"));
	free(library);
}

static const char *const ucx_settings[][2] = {
	{ "MPIR_CVAR_CH4_NETMOD", "ucx" },
	{ "OMPI_MCA_pml", "ucx" },
	{ "OMPI_MCA_osc", "ucx,sm" },
	{ "OMPI_MCA_spml", "ucx" },
	/* Among the others is uct, which would bypass libucp. */
	{ "OMPI_MCA_btl", "self" },
	/* Otherwise Open MPI takes UCX only for one vendor's adapters. */
	{ "OMPI_MCA_opal_common_ucx_tls", "any" },
	{ "OMPI_MCA_opal_common_ucx_devices", "any" },
	{},
};

const struct interface ucx_interface = {
	.set_paths = ucx_set_paths,
	.settings = ucx_settings,
	.passed = (const char *const[]){ "LD_PRELOAD", "LD_LIBRARY_PATH", NULL },
	.why_unused = "a program that has UCX linked in statically cannot use it",
};

static void interface_apply(const struct interface *interface)
{
	interface->set_paths();
	for (size_t i = 0; interface->settings[i][0]; i++)
		interface_set(interface->settings[i][0], interface->settings[i][1]);
}

static void interface_print_variable(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		return;
	printf("export %s='", name);
	for (; *value; value++)
		printf(*value == '\'' ? "'\\%c'" : "%c", *value);
	puts("'");
	unsetenv(name); /* it may be in both lists */
}

void interface_print_variables(const struct interface *interface)
{
	interface_apply(interface);
	for (const char *const *name = interface->passed; *name; name++)
		interface_print_variable(*name);
	for (size_t i = 0; interface->settings[i][0]; i++)
		interface_print_variable(interface->settings[i][0]);
}

/* Over ssh, Open MPI passes on only its own variables and those that it is given. */
static void interface_pass_on(const struct interface *interface)
{
	char list[512] = "";

	for (const char *const *name = interface->passed; *name; name++)
		if (getenv(*name))
			text_add(list, sizeof(list), ";", "%s", *name);
	for (int id = 0; id < NR_VARIABLES; id++)
		if (getenv(variables[id].name))
			text_add(list, sizeof(list), ";", "%s", variables[id].name);
	interface_set_list(LIST_VARIABLE, list, ";", getenv(LIST_VARIABLE));
}

static bool interface_has_argument(char **command, const char *argument)
{
	while (*++command)
		if (!strcmp(*command, argument))
			return true;
	return false;
}

static void interface_warn_if_unpassed(char **command, const char *name)
{
	if (getenv(name) && !interface_has_argument(command, name))
		complain("warning: with Open MPI over ssh, add '-x %s'", name);
}

static bool interface_is_launcher(const char *path)
{
	static const char *const launchers[] = { "mpirun", "mpiexec", "oshrun", "shmemrun" };
	const char *slash = strrchr(path, '/'), *program = slash ? slash + 1 : path;

	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++)
		if (!strncmp(program, launchers[i], strlen(launchers[i])))
			return true;
	return false;
}

/* Open MPI 4 refuses its list beside the option -x, which a script might give it unseen. */
void interface_set_variables(const struct interface *interface, char **command)
{
	interface_apply(interface);
	if (!interface_is_launcher(*command))
		return;
	if (!interface_has_argument(command, "-x")) {
		interface_pass_on(interface);
		return;
	}
	/* Ranks that lack the provider fail, but those that lack one of these start anyway. */
	if (interface == &ucx_interface)
		interface_warn_if_unpassed(command, "LD_PRELOAD");
	for (int id = 0; id < NR_VARIABLES; id++)
		interface_warn_if_unpassed(command, variables[id].name);
}
