#!/usr/bin/env bats
# jitcctl's metrics, as Prometheus's own checker sees them.
load ../e2e/ctl

PROMTOOL=$CORPUS/tools/promtool

# Unpacked rather than installed, since the package would start a server.
fetch_promtool() {
	apt-get download prometheus
	dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x ./usr/bin/promtool
	install -D usr/bin/promtool "$PROMTOOL"
}

@test "promtool accepts stats --prometheus, whatever a target is called" {
	[ -x "$PROMTOOL" ] || fetch_promtool
	compile_k -o /dev/null
	compile_k -o /dev/null
	run -2 compile_k --target $'a"b\\\n\xff'
	jitcctl stats --prometheus >jitc.prom
	grep -q '^jitc_hit_duration_seconds_bucket' jitc.prom
	"$PROMTOOL" check metrics <jitc.prom
}
