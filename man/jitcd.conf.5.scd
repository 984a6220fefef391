jitcd.conf(5) "jitc @VERSION@"

# NAME

jitcd.conf - settings of the jitc compile cache

# DESCRIPTION

At its start *jitcd*(8) reads _$XDG_CONFIG_HOME/jitc/jitcd.conf_, which is
usually in _~/.config_, or if there is none, _@SYSCONFDIR@/jitc/jitcd.conf_.
_@DATADIR@/jitc/jitcd.conf_ is a sample.

Each line is _name_ *=* _value_. A comment starts with *#* or *;*, at the start of
a line or after a blank. An unknown name or a wrong value stops the daemon with a
message.

A change takes effect at the next start: run *systemctl restart jitcd*, or end a
daemon that a client started with *kill*(1). *jitcctl doctor* shows its process,
and the file that it read.

A _PATH_ starts from / and has no quotes. A _SIZE_ is in bytes, or takes *K*,
*M*, *G* or *T*, which are powers of 1024. A _TIME_ is in seconds, or takes
*ms*, *s*, *m*, *h*, *d* or *w*.

# THE SERVICE

*socket* = _PATH_
	Where to listen. The default is systemd's socket, else
	_$XDG_RUNTIME_DIR/jitc/socket_.

*idle-exit* = _TIME_
	Exit after this long with no client. The default is never, or 10 minutes for
	a daemon that a client started.

*log-level* = *error*|*warning*|*info*|*debug*
	The default is *info*.

# THE STORE

*cache-dir* = _PATH_
	The store's directory. The default is *$CACHE_DIRECTORY*, else
	_~/.cache/jitc_. If it cannot be made or is on a network file system, a local
	one under _/var/tmp_, _/tmp_ or _/dev/shm_ stands in, which *jitcctl doctor* names.

*max-size* = _SIZE_
	The cap for all users together; the default is 5G. Past it, the user who has
	the most gives up their least recently used entries.

*shared-memory* = _SIZE_
	The cap on the memory that serves hot entries without a round trip, for all
	users together. The default is 256M, and 0 turns it off. Below 8M, large
	batches go through the socket too.

*bundle* = _PATH_
	A read-only bundle from *jitcctl export*, which is served to every user. It
	can be repeated.

*rebuild* = _N_
	How many of the entries used last are compiled again, at idle priority, after
	the toolchain changes. The default is 1000.

# THE COMPILER

*device-libs* = _PATH_
	The directory of ROCm's device libraries. The default is that of the ROCm in
	*ROCM_PATH* or _/opt/rocm_, if it is usable and no older than Debian's, and
	else Debian's. The tarball's default is the libraries that it holds.

*cuda-dir* = _PATH_
	The CUDA toolkit. The default is _/usr/local/cuda_.

*worker* = _PATH_
	The compiler program. The default is the *jitc-worker* installed with jitcd.

*workers* = _N_
	How many compiles run at once. The default is one for each CPU and each 1G of
	memory that the daemon's cgroup has.

*worker-idle* = _TIME_
	How long an idle worker stays. The default is 30 seconds.

# LIMITS

*compile-timeout* = _TIME_
	The longest that a compile may take. The default is 10 minutes.

*worker-memory* = _SIZE_
	The most that a worker may use. The default is 8G, or the cgroup's memory if
	that is less.

*max-connections* = _N_
	One user's open connections. The default is 4096.

*max-requests* = _N_
	One user's queued requests. The default is 65536.

*user-memory* = _SIZE_
	The sources and answers that the daemon holds for one user. The default is 1G.

# A REMOTE STORE

*remote* = _URL_
	A store that machines share: *redis://*_HOST_[*:*_PORT_][*/*_DB_], the same
	with *rediss://* for TLS,
	*unix://*_PATH_ for Redis on a socket, *https://*_HOST_*/*_PREFIX_, or
	*s3://*_BUCKET_[*/*_PREFIX_]. By default there is none.

*remote-secret-file* = _PATH_
	The shared secret that encrypts and authenticates entries: 16 bytes or more, in a file that
	others cannot read. The system's service takes it from
	_/etc/jitc/remote-secret_.

*remote-credentials-file* = _PATH_
	Lines of _name_ *=* _value_ that log in to the remote: *username*, *password*,
	*token*, *aws_access_key_id*, *aws_secret_access_key* and *aws_session_token*.
	The system's service takes them from _/etc/jitc/remote-credentials_. Without
	a key here, S3's are taken from AWS's variables, files or *credential_process*.

*remote-group* = _GROUP_
	A Unix group whose members share their compiled entries. By default, users are
	kept apart by name.

*remote-namespace* = _NAME_
	The user name to go by in the remote, if the daemon's uid has none. Another
	user without a name gets a namespace made of _NAME_ and that uid.

*remote-read-ahead* = _SIZE_
	How much to fetch for a program that it has not yet asked for, and so the
	most that a wrong guess costs. The default is 64M; 0 turns reading ahead off.

*remote-read-only* = *yes*|*no*
	Fetch, but never upload. The default is *no*.

*remote-timeout* = _TIME_
	How long to wait for the remote before skipping it. The default is 2 seconds.

*remote-s3-endpoint* = _URL_, *remote-s3-region* = _REGION_
	The defaults are what AWS's variables and profile say, or else Amazon's endpoint
	and the bucket's region.

*remote-s3-addressing* = *auto*|*path*|*virtual*
	Whether the bucket is named in a request's path or in its host. The default is
	the profile's, or *auto*: in the host with Amazon's endpoint, and else in the path.

*remote-socket* = _PATH_
	Where systemd starts the process that talks to the remote. If nothing listens
	there, jitcd starts that process itself.

# SEE ALSO

*jitcd*(8), *jitcctl*(1)
