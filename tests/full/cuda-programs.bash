# Real CUDA programs, for the tests that compile them.

# generate NAME: save that project's programs in the folder "programs".
generate() {
	"$ROOT/scripts/fetch-conda" "$CORPUS/cupy" python=3.12 cupy-core=14.0
	LD_LIBRARY_PATH=/usr/local/cuda/lib64 CUDA_PATH=/usr/local/cuda CUPY_ACCELERATORS=cub \
		"$CORPUS/cupy/bin/python3" "$ROOT/tests/cuda/from_$1.py" programs
}
