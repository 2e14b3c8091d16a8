# The Vulkan backend, and the watcher that tests it.

# tools/setup puts a newer glslang and headers here where the system's are too old.
VULKAN_TOOLS ?= $(wildcard $(COMMON)/vulkan-tools)
GLSLANG ?= $(firstword $(wildcard $(VULKAN_TOOLS:%=%/bin/glslangValidator)) $(shell command -v glslangValidator))
VOLK ?= $(firstword $(wildcard /usr/include/volk.c /usr/local/include/volk.c))
VULKAN_INCLUDE = $(VULKAN_TOOLS:%=-isystem %/include) -idirafter $(dir $(VOLK))
WITH_VULKAN := $(if $(GLSLANG),$(VOLK))

ifndef WITH_VULKAN
LEFT_OUT += "Vulkan is left out: it needs glslang, volk and the Vulkan headers. make demo installs them."
UNBUILT += engine/vulkan/% tests/vulkan-watcher/% tools/radv-compile.c
else

knows = $(shell CC="$(CC)" tools/has-matrices $(1) $(GLSLANG) $(VULKAN_INCLUDE) && echo yes)
WITH_MATRICES := $(call knows)
WITH_FP8 := $(if $(WITH_MATRICES),$(call knows,--fp8))
SPIRV = $(COMMON)/spirv
shaders_in = $(basename $(notdir $(wildcard shaders/vulkan/$(1)*.comp)))
spirv_files = $(foreach variant,$(1),$(2:%=$(SPIRV)/$(variant)/%.spv))
PIXEL_SHADERS = unpack reproject features compose pack search analysis conditioning finishing interpolation tracking refinement overlap
SPIRV_FILES = $(call spirv_files,pixels,$(PIXEL_SHADERS)) $(call spirv_files,plain plain_rolled,$(filter-out pixels,$(call shaders_in)))
BACKEND_FLAGS += -DNR_WITH_VULKAN -DNR_SPIRV='"$(SPIRV)"' $(VULKAN_INCLUDE)

ifdef WITH_MATRICES
SPIRV_FILES += $(call spirv_files,matrix matrix_rolled,$(filter-out pixels merge,$(call shaders_in)))
FRAGMENT_VARIANTS = half_nvidia half_rdna3 half_rdna4
BACKEND_FLAGS += -DNR_VULKAN_MATRICES
ifdef WITH_FP8
FRAGMENT_VARIANTS += fp8_nvidia fp8_rdna4
BACKEND_FLAGS += -DNR_VULKAN_FP8
else
LEFT_OUT += "Vulkan's fp8 kernels are left out. They need glslang 15.4 and Vulkan headers 1.4.317; with micromamba on PATH, \
make demo fetches those."
endif
else
LEFT_OUT += "Vulkan's cooperative matrices are left out, so GPUs will be several times slower. They need glslang 13 \
and Vulkan headers 1.3.255; with micromamba on PATH, make demo fetches those."
UNBUILT += engine/vulkan/matrices.c
endif

FRAGMENT_FILES = $(call spirv_files,$(FRAGMENT_VARIANTS),$(call shaders_in,fragments/))
GPU_SOURCES += $(filter-out $(UNBUILT),$(wildcard engine/vulkan/*.c))
GPU_OBJECTS += $(BUILD)/obj/volk.o
GPU_KERNELS += $(SPIRV_FILES) $(FRAGMENT_FILES)

GLSL_SOURCES = $(wildcard shaders/vulkan/*.* shaders/common/*) make/vulkan.mk
COMPILE_GLSL = $(GLSLANG) --quiet --target-env vulkan1.2 -g0 -o $@
names = $(if $(findstring $(1),$(*D)),1,0)
FRAGMENT_FLAGS = -I. -DMATRICES=1 -DFP8=$(call names,fp8) \
                 -DLAYOUT=LAYOUT_$(if $(findstring nvidia,$(*D)),NVIDIA,$(if $(findstring rdna3,$(*D)),RDNA3,RDNA4))

$(SPIRV_FILES): $(SPIRV)/%.spv: $(GLSL_SOURCES)
	@mkdir -p $(@D)
	$(COMPILE_GLSL) -I. -DMATRICES=$(call names,matrix) -DROLLED=$(call names,rolled) -DRUN=run_$(*F) \
	    shaders/vulkan/$(if $(filter pixels,$(*D)),pixels,$(*F)).comp

$(FRAGMENT_FILES): $(SPIRV)/%.spv: $(GLSL_SOURCES) $(wildcard shaders/vulkan/fragments/*)
	@mkdir -p $(@D)
	$(COMPILE_GLSL) $(FRAGMENT_FLAGS) -DROLLED=0 shaders/vulkan/fragments/$(*F).comp

$(BUILD)/obj/engine/vulkan/shaders.o: $(SPIRV_FILES) $(FRAGMENT_FILES)
$(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard engine/vulkan/*.c)): $(BUILD)/obj/backend-flags

$(BUILD)/obj/volk.o: $(VOLK) $(BUILD)/obj/backend-flags
	$(CC) $(CFLAGS) $(VULKAN_INCLUDE) -fPIC -fvisibility=hidden -c $< -o $@

# The watcher swaps the shaders of fragments for these.
TWINS = $(COMMON)/vulkan-watcher/twins
TWIN_FILES = $(if $(WITH_FP8),$(FRAGMENT_FILES:$(SPIRV)/%=$(TWINS)/%))
WATCHER_FLAGS = $(filter -DNR_VULKAN_%,$(BACKEND_FLAGS)) -DNR_SPIRV='"$(abspath $(SPIRV))"'

# glslang finds this in place of the real one.
TWIN_HARDWARE = $(TWINS)/include/shaders/vulkan/fragments/hardware.glsl
$(TWIN_HARDWARE): tests/vulkan-watcher/hardware.glsl
	install -Dm644 $< $@

$(TWIN_FILES): $(TWINS)/%.spv: $(SPIRV)/%.spv $(TWIN_HARDWARE)
	@mkdir -p $(@D)
	$(COMPILE_GLSL) -I$(TWINS)/include $(FRAGMENT_FLAGS) -DROLLED=1 shaders/vulkan/fragments/$(*F).comp

# It has no soname, which would pass it off as the real loader to itself.
STAND_INS += $(COMMON)/vulkan-watcher/libvulkan.so.1 $(TWIN_FILES)
$(COMMON)/vulkan-watcher/libvulkan.so.1: $(wildcard tests/vulkan-watcher/*.[ch]) engine/vulkan/spirv.c make/vulkan.mk
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(VULKAN_INCLUDE) $(WATCHER_FLAGS) $(WARNINGS) -O1 -g -fPIC -fvisibility=hidden -shared -pthread \
	    -o $@ $(filter %.c,$^) -ldl

endif
