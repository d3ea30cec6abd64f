// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "transfer/tmp_file.h"
#include "util.h"

#define MAX_SYMLINKS 40

/* Static, for the signal handler. */
static int directory = AT_FDCWD;
static char final_name[PATH_MAX];
static char tmp_file_name[32];

static bool has_inherited;
static bool must_be_new;

/* The name is random, so it is ours or nobody's. */
static void tmp_file_remove(void)
{
	unlinkat(directory, tmp_file_name, 0);
}

static void tmp_file_remove_and_die(int number)
{
	tmp_file_remove();
	signal(number, SIG_DFL);
	raise(number);
}

static int tmp_file_choose_name(void)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU };
	uint64_t unique;

	if (getrandom(&unique, sizeof(unique), 0) < 0)
		return -errno;
	snprintf(tmp_file_name, sizeof(tmp_file_name), ".xcomm-%016" PRIx64, unique);
	atexit(tmp_file_remove);
	/* What nohup or a shell has us ignore stays ignored. */
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		if (signal(fatal[i], tmp_file_remove_and_die) == SIG_IGN)
			signal(fatal[i], SIG_IGN);
	return 0;
}

/* Moves to the directory that holds @path, which is relative to the present one. */
static int tmp_file_enter_parent(const char *path)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	char parent[PATH_MAX];
	int fd;

	snprintf(parent, sizeof(parent), "%.*s.", (int)(name - path), path);
	fd = openat(directory, parent, O_PATH | O_DIRECTORY);
	if (fd < 0)
		return -errno;
	if (directory != AT_FDCWD)
		close(directory);
	directory = fd;
	snprintf(final_name, sizeof(final_name), "%s", name);
	return *name ? 0 : -ENOENT;
}

/* Unlike realpath(), this also follows a link to a file that does not exist yet. */
static int tmp_file_locate(const char *path)
{
	char target[PATH_MAX];

	for (int links = 0; links < MAX_SYMLINKS; links++) {
		int err = tmp_file_enter_parent(path);
		ssize_t length;

		if (err)
			return err;
		length = readlinkat(directory, final_name, target, sizeof(target) - 1);
		if (length < 0)
			return errno == EINVAL || errno == ENOENT ? 0 : -errno;
		target[length] = '\0';
		path = target;
	}
	return -ELOOP;
}

/* A file without a name vanishes even on SIGKILL, but not every filesystem has them. */
static int tmp_file_open(mode_t mode)
{
	int fd = -1;

	if (!access("/proc/self/fd", X_OK))
		fd = openat(directory, ".", O_WRONLY | O_TMPFILE, mode);
	if (fd < 0)
		fd = openat(directory, tmp_file_name, O_WRONLY | O_CREAT | O_EXCL, mode);
	return fd < 0 ? -errno : fd;
}

/* Only root can give a file away, and others only to their own groups. */
static int tmp_file_inherit(int fd, const struct stat *old)
{
	has_inherited = true;
	if (fchown(fd, old->st_uid, old->st_gid) && fchown(fd, -1, old->st_gid) && errno == EIO)
		return -errno;
	/* As after any write, set-user-ID does not pass to the new contents. */
	if (fchmod(fd, old->st_mode & ACCESSPERMS) && errno != EPERM && errno != EOPNOTSUPP)
		return -errno;
	return fd;
}

static int tmp_file_start(void)
{
	int fd, err = tmp_file_choose_name();
	struct stat old;

	if (err)
		return err;
	if (fstatat(directory, final_name, &old, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? tmp_file_open(DEFFILEMODE) : -errno;
	if (must_be_new)
		return -EEXIST;
	if (!S_ISREG(old.st_mode))
		return S_ISDIR(old.st_mode) ? -EISDIR : tmp_file_open(DEFFILEMODE);
	/* A rename would get round the old file's protection. */
	if (faccessat(directory, final_name, W_OK, AT_EACCESS))
		return -errno;
	fd = tmp_file_open(old.st_mode & 0700);
	return fd < 0 ? fd : tmp_file_inherit(fd, &old);
}

int tmp_file_create(const char *path)
{
	return tmp_file_locate(path) ?: tmp_file_start();
}

int tmp_file_create_exactly(const char *path, bool may_replace)
{
	must_be_new = !may_replace;
	return tmp_file_enter_parent(path) ?: tmp_file_start();
}

/* What the umask or a default ACL has left to read may also be executed. */
int tmp_file_take_mode(int fd, mode_t mode)
{
	struct stat now;

	if (has_inherited)
		return 0;
	if (fstat(fd, &now))
		return -errno;
	mode &= (now.st_mode & DEFFILEMODE) | (now.st_mode & 0444) >> 2;
	return fchmod(fd, mode) && errno != EPERM && errno != EOPNOTSUPP ? -errno : 0;
}

/* NFS cannot rename without replacing, and FAT has no links. */
static int tmp_file_rename(void)
{
	if (!renameat2(directory, tmp_file_name, directory, final_name,
		       must_be_new * RENAME_NOREPLACE))
		return 0;
	return must_be_new && errno == EINVAL ?
		       linkat(directory, tmp_file_name, directory, final_name, 0) :
		       -1;
}

static int tmp_file_sync_directory(void)
{
	int fd = openat(directory, ".", O_RDONLY | O_DIRECTORY);
	int err;

	/* A drop box can be written but not opened. */
	if (fd < 0)
		return errno == EACCES ? 0 : -errno;
	err = fsync(fd) && errno != EINVAL ? -errno : 0;
	close(fd);
	return err;
}

int tmp_file_publish(int fd)
{
	char self[32];

	/* A link cannot replace a file, so a nameless temporary file gets its own name first. */
	snprintf(self, sizeof(self), "/proc/self/fd/%d", fd);
	if (faccessat(directory, tmp_file_name, F_OK, 0) &&
	    linkat(AT_FDCWD, self, directory, tmp_file_name, AT_SYMLINK_FOLLOW))
		return -errno;
	if (close(fd) || tmp_file_rename())
		return -errno;
	return tmp_file_sync_directory();
}
