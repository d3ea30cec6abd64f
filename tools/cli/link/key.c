// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "link/key.h"
#include "report.h"

#define SPACE " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define ANY_VERSION_PREFIX "xcomm-key-"
#define ADVICE "give --key-file FILE, or --open to do without a key"

void key_format(const uint8_t *bytes, char text[KEY_TEXT_SIZE])
{
	text = stpcpy(text, XCOMM_KEY_TEXT_PREFIX);
	for (size_t i = 0; i < XCOMM_AUTH_KEY_SIZE; i++)
		text += sprintf(text, "%02x", bytes[i]);
}

/* No message quotes the text, which may be most of a key. */
static void key_parse(struct key *key, const char *text)
{
	const size_t prefix = strlen(XCOMM_KEY_TEXT_PREFIX), digits = 2 * sizeof(key->bytes);

	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	text += strspn(text, SPACE);
	if (strncmp(text, ANY_VERSION_PREFIX, strlen(ANY_VERSION_PREFIX)))
		die("%s is no xcomm key, which starts with %s", key->origin, XCOMM_KEY_TEXT_PREFIX);
	if (strncmp(text, XCOMM_KEY_TEXT_PREFIX, prefix))
		die("%s is a key of a later version of xcomm; upgrade this one", key->origin);

	text += prefix;
	if (strspn(text, "0123456789abcdefABCDEF") != digits ||
	    text[digits + strspn(text + digits, SPACE)] || strspn(text, "0") == digits)
		die("%s is damaged: a key is one line with %zu random hexadecimal digits",
		    key->origin, digits);
	for (size_t i = 0; i < sizeof(key->bytes); i++)
		key->bytes[i] = strtoul((char[]){ text[2 * i], text[2 * i + 1], '\0' }, NULL, 16);
}

static void key_find_default_path(char *path, size_t size)
{
	const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

	/* The base directory specification has a relative one ignored. */
	if (config && *config == '/')
		snprintf(path, size, "%s/xcomm/key", config);
	else if (home && *home)
		snprintf(path, size, "%s/.config/xcomm/key", home);
	else
		die("there is no place for a key, since HOME is not set; " ADVICE);
}

/* What fails here shows when the file is made. */
static void key_make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
}

/* It appears whole or not at all. Of commands that start together, also over NFS, one wins. */
static void key_create(const char *path)
{
	char text[KEY_TEXT_SIZE], tmp_file[PATH_MAX + sizeof(".XXXXXX")];
	uint8_t bytes[XCOMM_AUTH_KEY_SIZE];
	int fd, err = 0;

	if (getentropy(bytes, sizeof(bytes)))
		die("cannot get random bytes for a key: %s", strerror(errno));
	key_format(bytes, text);
	snprintf(tmp_file, sizeof(tmp_file), "%s.XXXXXX", path);
	key_make_parents(tmp_file);

	fd = mkostemp(tmp_file, O_CLOEXEC);
	if (fd < 0)
		die("cannot make the key file %s: %s; " ADVICE, path, strerror(errno));
	if (dprintf(fd, "%s\n", text) < 0 || fsync(fd) || (link(tmp_file, path) && errno != EEXIST))
		err = errno;
	close(fd);
	unlink(tmp_file);
	if (err)
		die("cannot make the key file %s: %s; " ADVICE, path, strerror(err));
}

static void key_read_file(struct key *key)
{
	const char *path = key->origin;
	FILE *file = fopen(path, "re");
	char text[4 * KEY_TEXT_SIZE] = "";
	struct stat status;

	if (!file && errno == ENOENT) {
		key_create(path);
		file = fopen(path, "re");
	}
	if (!file || fstat(fileno(file), &status) ||
	    (!fread(text, 1, sizeof(text) - 1, file) && ferror(file)))
		die("cannot read the key file %s: %s; " ADVICE, path, strerror(errno));
	fclose(file);

	/* A group may share a key on purpose. */
	if (S_ISREG(status.st_mode) && status.st_mode & 0006)
		die("the key file %s is open to all users; run 'chmod 600' on it", path);
	key_parse(key, text);
}

void key_load(struct key *key, const char *path)
{
	const char *text = getenv(KEY_VARIABLE);

	if (!path && text && *text) {
		strcpy(key->origin, KEY_VARIABLE);
		key_parse(key, text);
		return;
	}
	if (!path)
		key_find_default_path(key->origin, sizeof(key->origin));
	else if (!strncmp(path, ANY_VERSION_PREFIX, strlen(ANY_VERSION_PREFIX)) &&
		 strchr(path, ':'))
		die_usage("--key-file takes a file's name; put a key itself in " KEY_VARIABLE);
	else if (strlen(path) < sizeof(key->origin))
		strcpy(key->origin, path);
	else
		die_usage("the name after --key-file is too long");
	key_read_file(key);
}
