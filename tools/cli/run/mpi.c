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

#include "run/mpi.h"
#include "report.h"
#include "text.h"
#include "variables.h"

#define PATH_VARIABLE "FI_PROVIDER_PATH"
#define LIST_VARIABLE "OMPI_MCA_mca_base_env_list"

/* Each MPI ignores the others' variables, so there is no need to find out which it is. */
static const char *const settings[][2] = {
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
};

/* "make install" puts the provider beside the library. Returns NULL if it is elsewhere. */
static char *mpi_make_provider_path(void)
{
	const char *others = getenv(PATH_VARIABLE) ?: "";
	char library[PATH_MAX], provider[PATH_MAX + sizeof("/libfabric/libxcomm-fi.so")], *path;
	Dl_info found;

	if (!dladdr(xcomm_transport_name(XCOMM_TRANSPORT_NONE), &found) ||
	    !realpath(found.dli_fname, library))
		return NULL;
	snprintf(provider, sizeof(provider), "%s/libfabric/libxcomm-fi.so", dirname(library));
	if (access(provider, R_OK))
		return NULL;
	if (asprintf(&path, "%s%s%s", dirname(provider), *others ? ":" : "", others) < 0)
		die("out of memory");
	return path;
}

static void mpi_print_variable(const char *name, const char *value)
{
	printf("export %s='", name);
	for (; *value; value++)
		printf(*value == '\'' ? "'\\%c'" : "%c", *value);
	puts("'");
}

void mpi_print_variables(void)
{
	char *path = mpi_make_provider_path();

	if (path)
		mpi_print_variable(PATH_VARIABLE, path);
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		mpi_print_variable(settings[i][0], settings[i][1]);
	free(path);
}

static void mpi_set(const char *name, const char *value)
{
	if (setenv(name, value, true))
		die("out of memory");
}

/* Over ssh, Open MPI passes on only its own variables and those that it is given. */
static void mpi_pass_on(void)
{
	const char *others = getenv(LIST_VARIABLE) ?: "";
	char list[512] = "FI_PROVIDER", *whole;

	if (getenv(PATH_VARIABLE))
		text_add(list, sizeof(list), ";", PATH_VARIABLE);
	for (int id = 0; id < NR_VARIABLES; id++)
		if (getenv(variables[id].name))
			text_add(list, sizeof(list), ";", "%s", variables[id].name);
	if (asprintf(&whole, "%s%s%s", list, *others ? ";" : "", others) < 0)
		die("out of memory");
	mpi_set(LIST_VARIABLE, whole);
	free(whole);
}

static bool mpi_has_argument(char **command, const char *argument)
{
	while (*++command)
		if (!strcmp(*command, argument))
			return true;
	return false;
}

/* Ranks that lack the provider fail, but those that lack one of these run all the same. */
static void mpi_warn_of_unpassed(char **command)
{
	for (int id = 0; id < NR_VARIABLES; id++)
		if (getenv(variables[id].name) && !mpi_has_argument(command, variables[id].name))
			complain("warning: with Open MPI over ssh, add '-x %s'",
				 variables[id].name);
}

/* Open MPI 4 refuses its list beside the option -x, which a script might give it unseen. */
void mpi_set_variables(char **command)
{
	const char *slash = strrchr(*command, '/'), *program = slash ? slash + 1 : *command;
	char *path = mpi_make_provider_path();

	if (path)
		mpi_set(PATH_VARIABLE, path);
	free(path);
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		mpi_set(settings[i][0], settings[i][1]);
	if (strncmp(program, "mpirun", 6) && strncmp(program, "mpiexec", 7))
		return;
	if (mpi_has_argument(command, "-x"))
		mpi_warn_of_unpassed(command);
	else
		mpi_pass_on();
}
