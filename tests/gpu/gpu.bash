# `make test-gpu` runs the tests once for each vendor's GPU, with its target in $TARGET.

needs_nvidia() { [[ $TARGET == sm_* ]] || skip "needs an NVIDIA GPU"; }
needs_amd() { [[ $TARGET == gfx* ]] || skip "needs an AMD GPU"; }
