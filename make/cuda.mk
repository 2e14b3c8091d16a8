# The CUDA backend, and the simulator that tests it.

NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
WITH_CUDA := $(if $(NVCC),$(filter compute_120,$(shell $(NVCC) --list-gpu-arch)))

ifndef WITH_CUDA
LEFT_OUT += "CUDA is left out: it needs nvcc 12.8 or later, on PATH or as NVCC=."
UNBUILT += engine/cuda/% tests/cuda-sim/% tests/bench/launches.c
else

CUDA_INCLUDE := $(shell $(NVCC) --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^.. INCLUDES="-I\([^"]*\)".*/\1/p')
FATBINS = $(COMMON)/fatbins
BACKEND_FLAGS += -DNR_WITH_CUDA -DNR_FATBINS='"$(FATBINS)"' -idirafter $(CUDA_INCLUDE)
GPU_SOURCES += engine/cuda/*.c
GPU_KERNELS += $(MODULES:%=$(FATBINS)/%.fatbin)

# Code runs on later chips of its major version. The last target's PTX serves those after it, but 90a is Hopper's alone.
MULTIPLIES = exact half fp8 wgmma
MODULES = $(MULTIPLIES) common
TARGETS_common = 75 80 86 120 90
TARGETS_wgmma = 90a
TARGETS_fp8 = 89 120
TARGETS_half = 75 80 86 90
TARGETS_exact = 75 80 90
kernels_of = shaders/cuda/$(if $(filter common,$(1)),common,$(if $(filter wgmma,$(1)),wgmma/)kernels).cu

# The report lists each kernel's registers and spills.
$(FATBINS)/%.fatbin: make/cuda.mk
	@mkdir -p $(@D)
	$(NVCC) -fatbin -std=c++17 -I. --fmad=false -DNR_MULTIPLY=$* -MMD -MP -MF $(@:.fatbin=.d) -Xptxas -v $(NVCCFLAGS) \
	    $(foreach target,$(TARGETS_$*),-gencode arch=compute_$(target),code=sm_$(target)) \
	    $(foreach target,$(filter-out %a,$(lastword $(TARGETS_$*))),-gencode arch=compute_$(target),code=compute_$(target)) \
	    -o $@ $(call kernels_of,$*) 2>$(@:.fatbin=.report) || { cat $(@:.fatbin=.report) >&2; false; }

-include $(wildcard $(FATBINS)/*.d)
$(BUILD)/obj/engine/cuda/device.o: $(MODULES:%=$(FATBINS)/%.fatbin)

# The simulator has the kernels once for each capability at which their source differs.
SIMULATOR = $(COMMON)/cuda-sim/libcuda.so.1
STAND_INS += $(SIMULATOR)
SIMULATED = wgmma_90 fp8_89 half_75 half_80 half_90 exact_75 exact_80 common_75 common_80
SIMULATOR_SOURCES = $(filter-out %/kernels.cc,$(wildcard tests/cuda-sim/*.cc))
SIMULATOR_LANGUAGE = -std=c++17 -I. -idirafter $(CUDA_INCLUDE) -ffp-contract=off -fno-math-errno -fno-trapping-math \
                     -march=native -Wall -Wextra -Wshadow -Wno-missing-field-initializers
# GCC leaves loops of 16 scalar if it unrolls them first.
SIMULATOR_TUNING = -O3 $(if $(findstring clang,$(shell $(CXX) --version)),,--param max-completely-peel-times=8)
SIMULATOR_COMPILE = $(CXX) $(SIMULATOR_LANGUAGE) $(SIMULATOR_TUNING) -fPIC -fvisibility=hidden -pthread -MMD -MP
simulated_flags = -DNR_MULTIPLY=$(firstword $(subst _, ,$(1))) -DNR_CAPABILITY=$(lastword $(subst _, ,$(1))) \
                  -DNR_KERNELS='"$(call kernels_of,$(firstword $(subst _, ,$(1))))"'

$(SIMULATOR): $(SIMULATOR_SOURCES:tests/%.cc=$(COMMON)/%.o) $(SIMULATED:%=$(COMMON)/cuda-sim/kernels/%.o)
	$(CXX) -shared -pthread -Wl,-soname,$(@F) -o $@ $^ -lboost_context

$(COMMON)/cuda-sim/%.o: tests/cuda-sim/%.cc make/cuda.mk
	@mkdir -p $(@D)
	$(SIMULATOR_COMPILE) -c $< -o $@

$(SIMULATED:%=$(COMMON)/cuda-sim/kernels/%.o): $(COMMON)/cuda-sim/kernels/%.o: tests/cuda-sim/kernels.cc make/cuda.mk
	@mkdir -p $(@D)
	$(SIMULATOR_COMPILE) $(call simulated_flags,$*) -c $< -o $@

-include $(wildcard $(COMMON)/cuda-sim/*.d $(COMMON)/cuda-sim/kernels/*.d)

GPU_TIDY += $(SIMULATOR_SOURCES:%=tidy-simulator/%) tidy-simulator/tests/cuda-sim/kernels.cc \
            tidy-simulated/wgmma_90 tidy-simulated/common_80

tidy-simulator/%:
	@tools/quietly clang-tidy --quiet $* -- $(SIMULATOR_LANGUAGE) $(call simulated_flags,half_90)

tidy-simulated/%:
	@tools/quietly clang-tidy --quiet tests/cuda-sim/kernels.cc -- $(SIMULATOR_LANGUAGE) $(call simulated_flags,$*)

endif
