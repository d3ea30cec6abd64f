// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading, changing and printing those of UCX's variables that have a meaning here. */
#include "internal.h"
#include "words.h"

#define PREFIX "UCX_"

static const struct {
	const char *name, *fallback, *takes;
} variables[XUCP_NR_VARIABLES] = {
	[XUCP_TLS] = { "TLS", "all", "a list of transports, such as sm,rc,tcp or ^tcp" },
	[XUCP_NET_DEVICES] = { "NET_DEVICES", "all", "a list of devices, such as mlx5_0:1,eth0" },
	[XUCP_RNDV_THRESH] = { "RNDV_THRESH", "auto", "a size such as 64k, or auto or inf" },
	[XUCP_RNDV_SEND_NBR_THRESH] = { "RNDV_SEND_NBR_THRESH", "256k",
					"a size such as 64k, or inf" },
	[XUCP_ZCOPY_THRESH] = { "ZCOPY_THRESH", "auto", "a size such as 8k, or auto or inf" },
	[XUCP_RNDV_SCHEME] = { "RNDV_SCHEME", "auto", "get_zcopy, put_zcopy or auto" },
	[XUCP_MAX_RNDV_RAILS] = { "MAX_RNDV_RAILS", "auto", "a number of ports, or auto" },
	[XUCP_KEEPALIVE_INTERVAL] = { "KEEPALIVE_INTERVAL", "auto",
				      "a time such as 20s, or auto or inf" },
	[XUCP_IB_TRAFFIC_CLASS] = { "IB_TRAFFIC_CLASS", "auto", "a number up to 255, or auto" },
	[XUCP_LOG_LEVEL] = { "LOG_LEVEL", "warn", "a level such as error, warn, info or debug" },
};

static ucs_status_t set_variable(struct ucp_config *config, enum xucp_variable id, const char *text)
{
	char *copy = strdup(is_word(text, "") ? variables[id].fallback : text);

	if (!copy)
		return UCS_ERR_NO_MEMORY;
	if (!xucp_tune(&config->tuning, id, copy)) {
		xucp_log(UCS_LOG_LEVEL_ERROR, PREFIX "%s takes %s, and not '%s'",
			 variables[id].name, variables[id].takes, text);
		free(copy);
		return UCS_ERR_INVALID_PARAM;
	}
	free(config->texts[id]);
	config->texts[id] = copy;
	return UCS_OK;
}

/* UCX has hundreds more, which tune what xcomm does not have. Programs give up if one fails. */
ucs_status_t ucp_config_modify(ucp_config_t *config, const char *name, const char *value)
{
	for (int id = 0; id < XUCP_NR_VARIABLES; id++)
		if (!strcmp(name, variables[id].name))
			return set_variable(config, id, value);
	xucp_log(UCS_LOG_LEVEL_DIAG, PREFIX "%s has no effect on xcomm", name);
	return UCS_OK;
}

/* Its lines are as ucp_config_print() writes them. */
static ucs_status_t read_config_file(struct ucp_config *config, const char *path)
{
	FILE *file = path ? fopen(path, "re") : NULL;
	ucs_status_t status = UCS_OK;
	char line[1024], name[64];

	if (!file)
		return UCS_OK;
	while (!status && fgets(line, sizeof(line), file)) {
		int start = 0;

		line[strcspn(line, "\r\n")] = '\0';
		if (sscanf(line, " " PREFIX "%63[^= ] = %n", name, &start) == 1 && start)
			status = ucp_config_modify(config, name, line + start);
	}
	fclose(file);
	return status;
}

static const char *find_in_environment(const char *prefix, const char *name)
{
	const char *text = NULL;
	char full[256];

	if (prefix) {
		snprintf(full, sizeof(full), "%s_" PREFIX "%s", prefix, name);
		text = secure_getenv(full);
	}
	snprintf(full, sizeof(full), PREFIX "%s", name);
	return text ?: secure_getenv(full);
}

ucs_status_t ucp_config_read(const char *env_prefix, const char *filename, ucp_config_t **config_p)
{
	struct ucp_config *config = calloc(1, sizeof(*config));
	ucs_status_t status = config ? read_config_file(config, filename) : UCS_ERR_NO_MEMORY;

	/* The log level is last, and must come first. */
	for (int id = XUCP_NR_VARIABLES; !status && id--;) {
		const char *text = find_in_environment(env_prefix, variables[id].name);

		if (text)
			status = set_variable(config, id, text);
	}
	if (status)
		ucp_config_release(config);
	else
		*config_p = config;
	return status;
}

void ucp_config_release(ucp_config_t *config)
{
	for (int id = 0; config && id < XUCP_NR_VARIABLES; id++)
		free(config->texts[id]);
	free(config);
}

void ucp_config_print(const ucp_config_t *config, FILE *stream, const char *title,
		      ucs_config_print_flags_t flags)
{
	if (flags & UCS_CONFIG_PRINT_HEADER)
		fprintf(stream, "\n#\n# %s\n#\n\n", title ?: "");
	for (int id = 0; flags & UCS_CONFIG_PRINT_CONFIG && id < XUCP_NR_VARIABLES; id++) {
		bool is_comment = flags & UCS_CONFIG_PRINT_COMMENT_DEFAULT && !config->texts[id];

		if (flags & UCS_CONFIG_PRINT_DOC)
			fprintf(stream, "\n# It takes %s.\n", variables[id].takes);
		fprintf(stream, "%s" PREFIX "%s=%s\n", is_comment ? "# " : "", variables[id].name,
			config->texts[id] ?: variables[id].fallback);
	}
}
