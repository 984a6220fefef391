# With clang's own declarations, defining one overload would hide the others of that name.
BUILTINS_FLAGS := -cl-no-stdinc -include opencl-c.h -Wno-unused-parameter \
	-fno-strict-float-cast-overflow
