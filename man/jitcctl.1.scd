jitcctl(1) "jitc @VERSION@"

# NAME

jitcctl - compile GPU code through the jitc cache, and look after that cache

# SYNOPSIS

*jitcctl compile* _FILE_ *--target* _TARGET_ [*-o* _OUT_] [*--* _BUILD OPTION_...]

*jitcctl run* [*--summary*] *--* _COMMAND_...

*jitcctl exec* _COMPILER_ [_ARGUMENT_...]

*jitcctl* _COMMAND_ [_OPTION_...]

# DESCRIPTION

*jitcctl* is the command-line client of *jitcd*(8). If no daemon is running, it
starts one for the user.

Every command takes *--help*, and *--socket* _PATH_ in place of *JITC_SOCKET*.
Those that report something print tables, or with *--json* one JSON value.
A _TIME_ is a number with *ms*, *s*, *m* (minutes), *h*, *d* or *w*. A _KEY_ is
four or more of the first hex digits of an entry's key.

# COMPILING

## compile _FILE_ --target _TARGET_ [-- _BUILD OPTION_...]

Compiles _FILE_, or fetches the result from the cache. *-* is standard input.
The build log goes to standard error. Without *-o* it describes the result, or
prints it if it is text. Each word after *--* is one word of the build options.

*-t*, *--target* _TARGET_
	An AMD chip (*gfx1030*, *gfx90a:xnack-*), an NVIDIA one (*sm\_90*), *host* or
	*spirv*.

*-o*, *--output* _OUT_
	Write the result to _OUT_; *-* is standard output. *-v*, *--verbose*
	describes it as well.

*--depfile* _FILE_
	Write a rule for Make or Ninja to _FILE_, which says that _OUT_ depends on the
	files that were read.

*--emit* _KIND_
	*binary* (the default), *object* (for *--link*), *assembly*, *ir*,
	*optimized-ir*, or *description*: struct layouts, source positions and
	diagnostics.

*-x*, *--language* _NAME_
	*opencl*, *cuda*, *hip*, *llvm*, *spirv*, *glsl* or *hlsl*. By default it
	follows the extension: .cl, .cu, .hip, .ll, .bc, .spv, .hlsl, and .comp,
	.vert, .frag and GLSL's other stages. Standard input is OpenCL C.

*--options* _TEXT_
	Build options as one string, as a program gives them to clBuildProgram.

*--name* _PATH_
	Compile the source as if it were at _PATH_. The name is part of the key.

*--header* _NAME_[=_FILE_]
	Send _FILE_ as an in-memory header, which is found before any file.

*--no-filesystem*
	Include only in-memory headers: for sources that you do not trust.

*--extensions* _LIST_
	Exactly the device's OpenCL extensions and features, between spaces.

*--name-expression* _TEXT_
	Instantiate a CUDA or HIP template, and report its symbol.

*--constant* _ID_=_VALUE_
	Set a specialization constant. _VALUE_ is *true*, *false*, an integer, or a
	float, which needs a point (*2.0*). Other widths take a prefix: *char:*,
	*short:*, *long:*, *half:* or *double:*. Hex digits give the bits themselves. A
	value that does not suit the constant's type is refused.

*--link*
	Link the _FILE_ arguments, which were made with *--emit object*.

*--nvidia-opencl*
	Make a cubin for NVIDIA's OpenCL driver, not for cuModuleLoad.

*--no-cache*
	Compile afresh with every cache off, and store nothing.

*--timeout* _TIME_
	Give up after _TIME_. The default is 15 minutes.

*--replay* _INDEX_
	Compile afresh, with only the files that *reproduce* saved.

With *--json* the result has *cache* ("hit" or "miss"), *key*, *rejected*,
*size*, *compile_us*, *log*, *files_read*, and the metadata under the names of
_jitc-types.h_: *kernels*, each with *name*, *args* and *hidden_args*, and so on.

## warm _MANIFEST_|_DIR_|_FILE_... --target _TARGET_,... [-- _BUILD OPTION_...]

Fills the cache ahead of time, for each target, in parallel. A directory stands
for every source under it, and one that does not suit a target, such as CUDA for
an AMD chip, counts as failed. A manifest has a row for each program: _FILE_, or
_FILE_ and _OPTIONS_, or _LABEL_, _FILE_ and _OPTIONS_, between tabs. Its paths
start from its own directory. Blanks around a column do not count, and a *#* that
starts a column or stands alone begins a comment. Spell names and options as the
later request will, with the same spaces between words, since both are in the key.

*-j*, *--jobs* _N_
	Keep _N_ requests under way. The default is twice the daemon's slots.

*--extensions* _LIST_
	As for *compile*.

## explain _FILE_ --target _TARGET_ [-- _BUILD OPTION_...]

Says whether *compile* with the same arguments would find an entry in the store.
If not, it names what differs from the nearest one: a header, an option, a line
of the source, or the compiler. It compiles nothing, and does not ask bundles or
the remote. For a build that *run* cached, *inspect* shows which files changed.

# RUNNING

## launch _FILE_ --global _N_ [--kernel _NAME_] [--arg _ARG_...] [-- _BUILD OPTION_...]

Runs a kernel on the host, or with *--target sm\_*_NN_ on an NVIDIA GPU, or with
*--target gfx*_NNN_ on an AMD GPU through HIP, and
prints the buffers that it may have written. It takes the options of *compile*
that shape a request. If the kernel traps or faults, the exit status is 1, and
the build option *--trace* shows where.

*-k*, *--kernel* _NAME_
	The kernel to run, if there are several.

*-g*, *--global* _N_[,_N_[,_N_]], *-l*, *--local* _N_..., *--offset* _N_...
	The number of work-items, the size of a work-group, and the first global id.

*-a*, *--arg* [_NAME_=][_TYPE_:]_CONTENTS_
	The next argument, or the one called _NAME_. _CONTENTS_ is numbers between
	commas, *zeros:*_N_, *fill:*_N_*:*_VALUE_, *range:*_N_, *text:*_FILE_,
	*@*_FILE_ for raw bytes, *local:*_N_ or *null*.

*--save* _NAME_=_FILE_
	Write a buffer's bytes to _FILE_ instead of printing it.

*-q*, *--quiet*
	Print only what the kernel prints.

*--threads* _N_, *--extra-local* _BYTES_
	Run work-groups on _N_ threads of the host; give CUDA's extern shared arrays
	this much memory.

## run [--summary] [--wait] [--keep-dir _DIR_] -- _COMMAND_...

Runs an unmodified program, and passes on its exit status and signals. What it
builds with PyTorch, Triton, JAX, OpenCL, Vulkan, NVRTC, hiprtc, nvJitLink or
libnvvm goes through the cache. With a remote, what the same command needed before
is fetched ahead, and *run* ends once the uploads are done.

*--upload-timeout* _TIME_
	How long to wait for uploads after the program has ended. The default is
	*JITC_UPLOAD_TIMEOUT*, or 120 seconds; 0 does not wait. *run* says what is not
	uploaded, and keeps the program's exit status.

*--summary*
	Print the hits, the misses and the time saved at the end. They include
	those of any *run --summary* that the program starts.

*--wait*
	After the program, do as *wait* does, for its builds alone. A container needs
	this, since all of its processes end with the first.

*--keep-dir* _DIR_
	Carry a cache directory of the program's own, such as _~/.nv/ComputeCache_.
	If _DIR_ is empty or missing, fill it with what was stored on the same kind
	of system, CPU and GPU. Store it once it has been quiet for two seconds, and
	when the program exits, but not when a signal kills it. The limits are half
	of the store's *max-size*, and 100,000 files. May be repeated.

*--compiler* *driver*|*jitc*
	Cache the vendors' own binaries, which is the default, or have jitc compile
	in place of an OpenCL driver, NVRTC and hiprtc. What it cannot build is left
	to them.

## env

Prints the same settings as shell commands, for a job script:
*eval "$(jitcctl env)"*. It takes *--compiler* too.

## wait [--upload-timeout _TIME_]

Waits until the builds that your programs have done so far are stored. PoCL has
to compile more to give a binary, which a helper does in the background at idle
priority; *wait* has it finish at normal priority. Put it at the end of a job
script. Inside a *run* that stays as the program's parent, it is only for the
helpers of that run.

It then waits for your uploads to the remote, as *run* does. The exit status is 3
if some have failed, or are not done in time.

## exec _COMPILER_ [_ARGUMENT_...]

Runs *glslc*, *glslangValidator*, *glslang* or *spirv-opt* on a miss, and on a hit
gives the same files, depfile and messages. Checkouts of one project share
entries, unless the output can hold their paths. Any other command, and whatever
cannot be cached, is just run. The exit status is the compiler's.

A link to *jitcctl* that has one of those names does the same, with the next
program of that name in *PATH*.

# LOOKING AFTER THE CACHE

Users see and remove only their own entries. Root sees everyone's, or one user's
with *--user* _USER_. These options select entries for *list*, *purge*, *verify*
and *export*:

*--key* _KEY_, *-t*, *--target* _TARGET_, *--name* _GLOB_
	By key, by target, or by the program's whole name, as *list* shows it.
	_GLOB_ is a pattern of the shell, in which a wildcard matches slashes too. A
	build that *run* cached has its driver, such as *pocl* or *nvrtc*, as its
	target.

*--older-than* _TIME_, *--newer-than* _TIME_
	By when the entry was last used.

## stats

Shows the hit rate, the compile time saved, the size against the cap, the same
by target, why requests missed, and the compiles under way.

*--watch*[=_TIME_]
	Repeat every second, or every _TIME_.

*--prometheus*
	Print metrics in Prometheus's text format, with latency histograms.

## list

Lists entries, oldest first. *--failures* lists the recent crashes and hangs.

## inspect _KEY_|_NAME_

Shows an entry's kernels, arguments, struct layouts, the files that it depends
on, and its log. _NAME_ is a glob for the program's name, whose directory can be
left out. Of several entries it takes the one used last, or the one that
*--id* _ID_ names.

*--ir*, *--optimized-ir*, *--assembly*
	Print the LLVM IR before or after optimization, or the assembly. These and
	the struct layouts are compiled from the entry's stored source and headers,
	whatever is on disk now. An entry that a driver compiled has no source, nor
	does one from the remote or from a bundle without sources.

*-o*, *--output* _FILE_
	Write that text, or else the stored binary, to _FILE_.

## reproduce [_KEY_|_NAME_]

Saves the source, headers and options of an entry, or of a recent crash or hang,
in a new directory. Its _reproduce.sh_ repeats the compile on any machine, and
sees any edit to the saved files. By default it takes the last crash or hang.
*-o*, *--output* _DIR_ names the directory, and *--id* is as for *inspect*.

## purge [_KEY_]

Removes the entries that match every option given. *--all* removes all; for root
that is every user's. *-n*, *--dry-run* only counts them.

It also removes, without counting it, the code that is kept for single kernels,
so that the next build really compiles. By key or name, that is all such code for
the user and target of each entry removed. Bundles and the remote stay as they
are, and go on serving.

## verify [_KEY_]

Checks entries against their digests and removes those that are damaged, unless
given *-n*, *--dry-run*. The exit status is 3 if any was damaged.

## export _FILE_

Writes your own entries to a bundle; *-* is standard output. Sources and headers
are left out unless given *--with-sources*, but a build log can quote them.

## import _FILE_

Adds a bundle's entries to your own. Your programs will run the code in it, so
import only what you trust.

## push

Uploads those of your entries that the daemon's remote lacks, and prints how many.
Imported entries are left out. It takes the filters of *export*, and *--json*. The
exit status is 3 if some could not be uploaded.

## targets

Lists the targets, where their builtins come from, and each back end's version.

## doctor

Checks the daemon, its store, its sandbox and its compilers, and compiles a
trial kernel. The exit status is 3 if there is a problem.

# EXIT STATUS

*0*
	Done.

*1*
	The source was rejected.

*2*
	Wrong usage, a wrong option, or a file that cannot be used.

*3*
	The service failed, or a limit was reached.

# ENVIRONMENT

*JITC_SOCKET*
	The daemon's socket. If it is not set, the user's socket is tried, and then
	the system's.

*JITC_AUTOSTART*
	If *0*, no daemon is started.

*JITC_CACHE_DIR*
	Where a daemon that is started keeps its store.

*JITC_REMOTE*, *JITC_REMOTE_SECRET_FILE*
	The remote of a daemon that is started. Each other *remote-* setting of
	*jitcd.conf*(5) has a variable too, such as *JITC_REMOTE_NAMESPACE*. A daemon
	that is running already keeps its own remote.

*JITC_UPLOAD_TIMEOUT*
	The default for *--upload-timeout*. It also applies to any command that is a
	container's first process.

*JITC_DISABLE*
	If *1*, jitc is off: programs compile by themselves, and commands fail.

*JITC_VULKAN*
	If *1*, Vulkan programs use the cache even without *run*, as in a desktop
	login. If *0*, they do not use it even under *run*.

*TMPDIR*
	Where *run --summary* gathers its counts. If that cannot be used, _/tmp_ is.

# FILES

_$XDG_RUNTIME_DIR/jitc/socket_
	The user's socket. Without that variable, it is _/tmp/jitc-UID/socket_,
	or the same under _/dev/shm_ if _/tmp_ cannot be written.

_/run/jitc/socket_
	The system's socket.

# EXAMPLES

```
jitcctl compile saxpy.cl --target gfx1030 -o saxpy.elf -- -DN=4 -I include
jitcctl inspect saxpy.cl --assembly
jitcctl warm kernels/ --target gfx90a,gfx1100,sm_90
jitcctl purge --older-than 30d
jitcctl export - | ssh node2 jitcctl import -
```

# SEE ALSO

*jitcd*(8), *jitcd.conf*(5), *libjitc-client*(3)
