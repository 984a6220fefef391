jitcd(8) "jitc @VERSION@"

# NAME

jitcd - compile and cache GPU code for the programs of a machine

# SYNOPSIS

*jitcd* [*--socket* _PATH_] [*--cache-dir* _DIR_] [*--max-size* _SIZE_] [_OPTION_...]

# DESCRIPTION

*jitcd* takes kernels and shaders from its clients over a Unix socket, compiles
each once in a sandboxed worker, and keeps the results in an SQLite store. Each
user has entries, statistics and workers of their own.

It runs in the foreground, logs to standard error, and stops cleanly on SIGTERM
or SIGINT. There is rarely a need to start it by hand:

For the whole machine
	*systemctl enable --now jitcd.socket*

For one user
	*systemctl --user enable --now jitcd.socket*

With neither
	A client starts a daemon for its user, which exits when it is idle.

# OPTIONS

Every setting of *jitcd.conf*(5) is also an option, *--*_name_ _value_, which
overrides the file.

*--config* _FILE_
	Read _FILE_ in place of the usual settings.

*--detach*
	Go to the background once the socket is ready, and exit after ten idle
	minutes. This is how clients start it.

*--help*, *--version*
	List the options with their defaults, or show the version.

# ENVIRONMENT

*JITC_SOCKET*, *JITC_CACHE_DIR*
	The settings *socket* and *cache-dir*. They override the file, and options
	override them.

*JITC_REMOTE*, *JITC_REMOTE_SECRET_FILE*, *JITC_REMOTE_NAMESPACE*, ...
	Likewise, each setting whose name starts with *remote*.

*AWS_PROFILE*, *AWS_ACCESS_KEY_ID*, *AWS_REGION*, *AWS_ENDPOINT_URL*, ...
	What the settings leave open about an *s3://* remote, as for AWS's own tools.

*SSL_CERT_FILE*
	The authorities that a remote's certificate is checked against.

*ROCM_PATH*
	The first place to look for ROCm's device libraries, without the setting
	*device-libs*.

*CACHE_DIRECTORY*
	The default for *cache-dir*, which systemd sets.

# FILES

_@SYSCONFDIR@/jitc/jitcd.conf_, _~/.config/jitc/jitcd.conf_
	The settings.

_/run/jitc/socket_, _$XDG_RUNTIME_DIR/jitc/socket_
	The system's socket and a user's. Without that variable, a user's is
	_/tmp/jitc-UID/socket_, or the same under _/dev/shm_ if _/tmp_ cannot be
	written.

_/var/cache/jitc/cache.db_, _~/.cache/jitc/cache.db_
	The system's store and a user's. With the daemon stopped, the directory can
	be deleted: that costs only compiles.

_~/.cache/jitc/daemon/socket_
	A second socket, for clients that have this store but cannot see the first.

# SEE ALSO

*jitcctl*(1), *jitcd.conf*(5), *libjitc-client*(3)
