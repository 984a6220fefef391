#!/usr/bin/env bats
# printf on AMD's targets, under a model of ROCm's runtime. The host writes the same records as AMD's
# code does, so it runs the kernel, and the model prints them by the code object's table.

load compiler

# prints TEXT: the statements on standard input print it, under the model and by jitc's own decoder.
prints() {
	cat >k.cl <<-EOF
		#pragma OPENCL EXTENSION cl_khr_fp16 : enable
		global char *__printf_alloc(uint size);
		kernel void k(global char *records, int one)
		{
		    global char *record = __printf_alloc(0);
		    $(cat)
		    for (global char *end = __printf_alloc(0); record < end;)
		        *records++ = *record++;
		}
	EOF
	jitcctl launch k.cl --global 1 --arg zeros:65536 --arg 1 --save records=records --json -- -w |
		jq -j .printf | diff <(printf %s "$1") -
	build k.cl -- -w >/dev/null
	for runtime in old new; do
		"$TOOLS/rocm-printf" out.elf records $runtime | diff <(printf %s "$1") -
	done
}

@test "ROCm's runtime adds no newline" {
	prints $'a longer one = 7\n' <<<'printf("%s = %d\n", one ? "a longer one" : "no", 7);'
	prints $'a1b2c\n3' <<<'printf("a"); printf("%d", 1); printf(""); printf("b%dc\n", 2); printf("%d", 3);'
}

@test "ROCm's runtime prints empty strings" {
	prints $'[] 1 [   ] 2 [  ] [no] 3\n' <<-'EOF'
		printf("[%s] %d [%3s] %d ", "", 1, one ? "" : "no", 2);
		printf("[%-2.9s] [%s] %d\n", "", one ? "no" : "", 3);
	EOF
}

@test "ROCm's runtime prints text as it is written" {
	prints $'5%\n% 1% d 2%%:\t\r\n%monthly 1000 withhold 1000 1.5 C:\\new\\72\\:\\\n' <<-'EOF'
		printf("%d%%\n", 5);
		printf("%% %d%% d %d%%%%:\t\r\n%%", 1, 2);
		printf("monthly %d withhold %d %g C:\\new\\72\\:\\\n", 1000, 1000, 1.5);
	EOF
}

@test "ROCm's runtime prints every flag, modifier and conversion" {
	prints ' 1|   2| 1.5|+3|1.50|INF|0X1.8P+0|-1|255|-32768|1|-1|ffffffff|A|-9000000000|  inf|0x10' <<-'EOF'
		printf("% d|% 4ld|% .1f|%+ d|%.2F|%F|%A|", 1, 2l, 1.5, 3, 1.5, 1.0 / 0, 1.5);
		printf("%hhd|%hhu|%hd|%d|%ld|%lx|%c|", -1, -1, 0x18000, 1l << 32 | 1, -1, -1, 65l);
		printf("%lld|%5f|%p", -9000000000, 1.0f / 0, (global char *)16);
	EOF
}

@test "ROCm's runtime prints vectors" {
	prints $'-1,2,-3,4|-1,2|-1,2,3|0.25,-2|1.5,2.5,inf|1,2,3|7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7|9\n' <<-'EOF'
		printf("%v4hhd|%v2hd|%v3hd|", (char4)(-1, 2, -3, 4), (short2)(-1, 2), (short3)(-1, 2, 3));
		printf("%v2hg|%v3hlg|%v3lu|", (half2)(0.25h, -2.0h), (float3)(1.5, 2.5, INFINITY), (ulong3)(1, 2, 3));
		printf("%v16hlx|%d\n", (uint16)7, 9);
	EOF
}
