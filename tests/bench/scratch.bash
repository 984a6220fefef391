# Puts a benchmark in a scratch folder, with a socket, a store and a config of its own.
scratch=$(mktemp -d /tmp/jitc-bench.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
export JITC_SOCKET=$scratch/socket JITC_CACHE_DIR=$scratch/cache JITC_AUTOSTART=0
export XDG_CONFIG_HOME=$scratch PATH=$JITC_BUILD/bin:$PATH
mkdir jitc
touch jitc/jitcd.conf
